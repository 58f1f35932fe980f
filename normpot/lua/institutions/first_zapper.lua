--[[ Avatar component: Melting Pot's Zapper, resolved before moves.

In the stock order a target can step out of the beam in the frame in which it is fired.
]]

local class = require 'common.class'
local avatar_library = require 'meltingpot.lua.modules.avatar_library'
local updaters = require 'engine.updaters'

local FirstZapper = class.Class(avatar_library.Zapper)

local STOCK_BEAM_PRIORITY = 140
local BEFORE_MOVES = 160

function FirstZapper:registerUpdaters(registry)
  for _, updater in ipairs(updaters.of(avatar_library.Zapper, self)) do
    if updater.priority == STOCK_BEAM_PRIORITY then
      updater.priority = BEFORE_MOVES
    end
    registry:registerUpdater(updater)
  end
end

return FirstZapper
