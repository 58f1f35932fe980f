--[[ Shows the posted rule in the world, through the states `altar_1`, `altar_2` and so on.

It has no updater and draws no random number, so its presence does not change an episode.
]]

local class = require 'common.class'
local component = require 'meltingpot.lua.modules.component'

local Altar = class.Class(component.Component)

function Altar:__init__()
  Altar.Base.__init__(self, {name = 'Altar'})
end

-- A layer of its own, so that it blocks nothing. It is drawn over the avatars' beams.
function Altar.addHits(_, worldConfig)
  component.insertIfNotPresent(worldConfig.renderOrder, 'altar')
end

-- A piece can be created between frames, whereas a change of state would show a frame late.
function Altar:_show()
  local scene = self.gameObject.simulation:getSceneObject()
  local color = scene:getComponent('PermittedColorHolder'):getPostedColorIndex()
  if color == self._shown then
    return
  end
  local grid = self.gameObject._grid
  if self._piece then
    grid:removePiece(self._piece)
  end
  local place = {pos = self.gameObject:getPosition(), orientation = 'N'}
  self._piece = grid:createPiece(self.gameObject:getUniqueState('altar_' .. color), place)
  self._shown = color
end

function Altar:start()
  self._piece, self._shown = nil, nil
  self:_show()
end

Altar.postUpdate = Altar._show

return Altar
