--[[ Melting Pot's simulation, made to start again without a rebuild.

It adds a frame count and a `postUpdate` callback, which runs when a frame's moves and beams have
been resolved. A subclass of a stock component drops a per-frame callback by setting it to false.
]]

local class = require 'common.class'
local base = require 'meltingpot.lua.modules.base_simulation'

local Simulation = class.Class(base.BaseSimulation)

local function componentsWith(gameObjects, callback)
  local found = {}
  for _, gameObject in ipairs(gameObjects) do
    for _, component in ipairs(gameObject:getComponents()) do
      if component[callback] then
        found[#found + 1] = component
      end
    end
  end
  return found
end

function Simulation:__init__(kwargs)
  Simulation.Base.__init__(self, kwargs)
  local gameObjects = self:getAllGameObjects()
  self._preUpdate = componentsWith(gameObjects, 'preUpdate')
  self._update = componentsWith(gameObjects, 'update')
  self._postUpdate = componentsWith(gameObjects, 'postUpdate')
  self._controlled = componentsWith(gameObjects, 'discreteActions')
end

-- The frame that the players last saw: 0 after a reset, and -1 while the level is laid out.
function Simulation:frame()
  return self._frame
end

function Simulation:stateCallbacks(callbacks)
  if not self._callbacks then
    self._callbacks = {}
    Simulation.Base.stateCallbacks(self, self._callbacks)
  end
  for state, stateCallbacks in next, self._callbacks do
    callbacks[state] = stateCallbacks
  end
end

function Simulation:start(grid)
  self._frame = -1
  Simulation.Base.start(self, grid)
  self._frame = 0
end

function Simulation:discreteActions(actions)
  for _, component in ipairs(self._controlled) do
    component:discreteActions(actions)
  end
end

function Simulation:update()
  for _, component in ipairs(self._preUpdate) do
    component:preUpdate()
  end
  for _, component in ipairs(self._update) do
    component:update()
  end
end

function Simulation:postUpdate()
  self._frame = self._frame + 1
  for _, component in ipairs(self._postUpdate) do
    component:postUpdate()
  end
end

return Simulation
