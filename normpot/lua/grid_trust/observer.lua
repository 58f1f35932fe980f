--[[ Scene component: publishes what players see, the whole state, and the episode's accounts.

`substrates/grid_trust/environment.py` names the columns.
]]

local class = require 'common.class'
local component = require 'meltingpot.lua.modules.component'
local readout = require 'engine.readout'

local Observer = class.Class(component.Component)

local RADIUS = 2
local SIDE = 2 * RADIUS + 1
local CHANNELS = 4
local BASIC = 6
local RICH = 2 + SIDE * SIDE * CHANNELS

function Observer:__init__(kwargs)
  Observer.Base.__init__(self, {name = 'CommonsObserver'})
  self._rich = kwargs.rich
end

function Observer:awake()
  self._commons = self.gameObject:getComponent('Commons')
  self._harvesters = self.gameObject:getComponent('Harvesters')
end

function Observer:_writeBasic(values, at, pawn)
  local commons = self._commons
  local last, stock, cooling = commons.size - 1, 0, 0
  local left, right = math.max(pawn.x - RADIUS, 0), math.min(pawn.x + RADIUS, last)
  for y = math.max(pawn.y - RADIUS, 0), math.min(pawn.y + RADIUS, last) do
    for cell = commons:cell(left, y), commons:cell(right, y) do
      stock, cooling = stock + commons.stock[cell], cooling + math.min(commons.cooldown[cell], 1)
    end
  end
  values[at + 1], values[at + 2] = pawn:reward(), #commons.cooling
  values[at + 3], values[at + 4] = pawn.x / last, pawn.y / last
  values[at + 5], values[at + 6] = stock, cooling
end

function Observer:_writeRich(values, at, pawn)
  local commons = self._commons
  local own, size = commons:cell(pawn.x, pawn.y), commons.size
  values[at + 1], values[at + 2] = commons.stock[own], commons.recent[own]
  for column = at + 3, at + RICH do
    values[column] = 0
  end
  local function before(x, y)
    return at + 2 + ((y - pawn.y + RADIUS) * SIDE + x - pawn.x + RADIUS) * CHANNELS
  end
  local longest = math.max(commons.rules.cooldownSteps, 1)
  for y = math.max(pawn.y - RADIUS, 0), math.min(pawn.y + RADIUS, size - 1) do
    for x = math.max(pawn.x - RADIUS, 0), math.min(pawn.x + RADIUS, size - 1) do
      local cell, to = commons:cell(x, y), before(x, y)
      values[to + 1], values[to + 2] = commons.stock[cell], commons.cooldown[cell] / longest
      values[to + 3] = commons.recent[cell]
    end
  end
  for _, other in ipairs(self._harvesters.pawns) do
    local apart = math.max(math.abs(other.x - pawn.x), math.abs(other.y - pawn.y))
    if other ~= pawn and apart <= RADIUS then
      local to = before(other.x, other.y) + 4
      values[to] = values[to] + 1
    end
  end
end

local function append(values, at, list)
  for index = 1, #list do
    values[at + index] = list[index]
  end
  return at + #list
end

function Observer:addObservations(_, _, observations)
  local commons, harvesters = self._commons, self._harvesters
  local players = self.gameObject.simulation:getNumPlayers()
  local columns = BASIC + (self._rich and RICH or 0)
  readout.add(observations, 'STATE.PLAYERS', players * columns, function(values)
    for index, pawn in ipairs(harvesters.pawns) do
      self:_writeBasic(values, (index - 1) * columns, pawn)
      if self._rich then
        self:_writeRich(values, (index - 1) * columns + BASIC, pawn)
      end
    end
  end)
  readout.add(observations, 'STATE.MAP', 4 * commons.size ^ 2 + 2 * players, function(values)
    local at = 0
    for _, layer in ipairs{'stock', 'cooldown', 'recent', 'cluster'} do
      at = append(values, at, commons[layer])
    end
    for _, pawn in ipairs(harvesters.pawns) do
      at = append(values, at, {pawn.x, pawn.y})
    end
  end)
  readout.add(observations, 'STATE.LEDGER', 6 + players + #commons.rules.packing, function(values)
    local at = append(values, 0, {
      self.gameObject.simulation:frame(), commons.coolingFrames, commons.remaining,
      commons.destroyed, commons.regrown, harvesters.conflicts,
    })
    append(values, append(values, at, harvesters.returns), commons.depletedAt)
  end)
end

return Observer
