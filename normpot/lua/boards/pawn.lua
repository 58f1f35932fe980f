--[[ Avatar component: a player whom the world's rules move, and who may share a cell.

dmlab2d allows one piece for each cell and layer, so every pawn has a layer of its own.
]]

local class = require 'common.class'
local grid_world = require 'system.grid_world'
local component = require 'meltingpot.lua.modules.component'

local Pawn = class.Class(component.Component)

local FACING_NORTH = grid_world.TELEPORT_ORIENTATION.KEEP_ORIGINAL

-- Returns the pawns in the order of their players.
function Pawn.all(simulation)
  local pawns = {}
  for index = 1, simulation:getNumPlayers() do
    pawns[index] = simulation:getAvatarFromIndex(index):getComponent('Pawn')
  end
  return pawns
end

function Pawn:__init__(kwargs)
  Pawn.Base.__init__(self, {name = 'Pawn'})
  self._layer = kwargs.layer
end

function Pawn:awake()
  self._avatar = self.gameObject:getComponent('Avatar')
  self.index = self._avatar:getIndex()
  -- The stock updater would cost a call from the engine in every frame, to do nothing.
  self._avatar.registerUpdaters = function() end
end

function Pawn:addHits(worldConfig)
  table.insert(worldConfig.renderOrder, self._layer)
end

function Pawn:reset()
  self.x, self.y, self._look = nil, nil, nil
end

function Pawn:action(name)
  return self._avatar:getVolatileData().actions[name]
end

-- `x` and `y` change at once, and the picture at the end of the frame.
function Pawn:place(x, y)
  if x ~= self.x or y ~= self.y then
    self.x, self.y = x, y
    self._position = self._position or {}
    self._position[1], self._position[2] = x, y
    self.gameObject._grid:teleport(self.gameObject:getPiece(), self._position, FACING_NORTH)
  end
end

function Pawn:wear(look)
  if look ~= self._look then
    self._look = look
    self.gameObject:setState(look)
  end
end

function Pawn:pay(amount)
  self._avatar:addReward(amount)
end

function Pawn:reward()
  return self._avatar:getReward()
end

return Pawn
