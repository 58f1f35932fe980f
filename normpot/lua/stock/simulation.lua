--[[ The simulation of a stock level: every episode starts as if the level had just been built.

Melting Pot rebuilds for each episode, so its components need not clear up after one, and many do
not. Their state is therefore put back from a snapshot. A level that draws its layout while it is
built cannot be put back; the property `stock.drawnAtBuild` tells the builder to rebuild it.
]]

local class = require 'common.class'
local properties = require 'common.properties'
local read_settings = require 'common.read_settings'
local random = require 'system.random'
local endings = require 'engine.endings'
local Simulation = require 'engine.simulation'
local snapshot = require 'stock.snapshot'

local StockSimulation = class.Class(Simulation)

-- Melting Pot makes these calls in the order in which an object lists its components.
local function inListedOrder(gameObjects, callback)
  local found = {}
  for _, gameObject in ipairs(gameObjects) do
    for _, component in ipairs(gameObject._components_by_function[callback] or {}) do
      found[#found + 1] = component
    end
  end
  return found
end

local function hasDrawnSince(seed)
  local drawn = random:uniformReal(0, 1)
  random:seed(seed)
  return drawn ~= random:uniformReal(0, 1)
end

function StockSimulation:__init__(kwargs)
  Simulation.__init__(self, kwargs)
  self._preUpdate = inListedOrder(self:getAllGameObjects(), 'preUpdate')
  self._update = inListedOrder(self:getAllGameObjects(), 'update')
end

-- The last step of a build.
function StockSimulation:addObservations(tileSet, world, observations)
  Simulation.addObservations(self, tileSet, world, observations)
  self._drawnAtBuild = hasDrawnSince(read_settings.settings().env_seed)
  properties.addReadOnly('stock.drawnAtBuild', self._drawnAtBuild)
end

function StockSimulation:start(grid)
  local restore = self._restore
  if restore then
    restore()
  elseif not self._drawnAtBuild then
    -- The first two are most of the level, and no episode changes them. The last is set for each.
    restore = snapshot.take(self, {self._callbacks, self._settings.gameObjects, endings})
  end
  self._restore = restore
  Simulation.start(self, grid)
end

return StockSimulation
