--[[ Avatar component: Melting Pot's Zapper, resolved before moves.

In the stock order a target can step out of the beam in the frame in which it is fired.
]]

local class = require 'common.class'
local avatar_library = require 'meltingpot.lua.modules.avatar_library'
local updaters = require 'engine.updaters'

local FirstZapper = class.Class(avatar_library.Zapper)

local STOCK_BEAM_PRIORITY = 140
local BEFORE_MOVES = 160

-- The stock updater asks the grid for the avatar's state first, even if it has nothing to do.
function FirstZapper:_unlessIdle(zap)
  local avatar = self.gameObject:getComponent('Avatar')
  return function()
    if self._coolingTimer > 0 or avatar:getVolatileData().actions.fireZap == 1 then
      zap()
    end
  end
end

function FirstZapper:registerUpdaters(registry)
  for _, updater in ipairs(updaters.of(avatar_library.Zapper, self)) do
    if updater.priority == STOCK_BEAM_PRIORITY then
      updater.priority = BEFORE_MOVES
      updater.updateFn = self:_unlessIdle(updater.updateFn)
    end
    registry:registerUpdater(updater)
  end
end

return FirstZapper
