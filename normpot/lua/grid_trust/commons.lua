--[[ Scene component: the tiles, with their stock, their recent harvests and their cooldowns.

Cells count from 1, row by row. `recent` holds the harvests that one in the coming frame would join
in the window.
]]

local class = require 'common.class'
local events = require 'system.events'
local random = require 'system.random'
local component = require 'meltingpot.lua.modules.component'
local layout = require 'grid_trust.layout'

local Commons = class.Class(component.Component)

function Commons:__init__(kwargs)
  Commons.Base.__init__(self, {name = 'Commons'})
  self.rules, self.size = kwargs, kwargs.size
end

function Commons:cell(x, y)
  return y * self.size + x + 1
end

-- Returns the cells within `radius` of a position, as far as the grid goes.
function Commons:_square(x, y, radius)
  local cells, last = {}, self.size - 1
  for row = math.max(y - radius, 0), math.min(y + radius, last) do
    for column = math.max(x - radius, 0), math.min(x + radius, last) do
      cells[#cells + 1] = self:cell(column, row)
    end
  end
  return cells
end

function Commons:_paint(cell)
  local rules, canvas = self.rules, self._canvas
  if self.cooldown[cell] > 0 then
    local level = math.ceil(rules.levels * self.cooldown[cell] / rules.cooldownSteps)
    canvas:paint(cell, 'cooling' .. level)
  elseif self.cluster[cell] > 0 then
    local pips = math.min(rules.capacity, rules.levels)
    canvas:paint(cell, 'stock' .. math.ceil(pips * self.stock[cell] / rules.capacity))
  else
    canvas:paint(cell, 'ground')
  end
end

function Commons:postStart()
  local rules = self.rules
  self._canvas = self.gameObject:getComponent('Canvas')
  self.stock, self.cooldown, self.recent, self.cluster = {}, {}, {}, {}
  for cell = 1, self.size ^ 2 do
    self.stock[cell], self.cooldown[cell], self.recent[cell], self.cluster[cell] = 0, 0, 0, 0
  end
  self.cooling, self._fertile, self._harvestsAt = {}, {}, {}
  self._clusterStock, self.depletedAt = {}, {}
  self.remaining, self.destroyed, self.regrown, self.coolingFrames = 0, 0, 0, 0
  for cluster, centre in ipairs(layout(self.size, rules.packing, rules.spacing)) do
    self._clusterStock[cluster], self.depletedAt[cluster] = 0, 0
    for _, cell in ipairs(self:_square(centre[1], centre[2], rules.radius)) do
      self.cluster[cell] = cluster
      table.insert(self._fertile, cell)
      self:_add(cell, rules.capacity)
    end
  end
  for cell = 1, self.size ^ 2 do
    self:_paint(cell)
  end
end

function Commons:_add(cell, amount)
  local cluster = self.cluster[cell]
  self.stock[cell], self.remaining = self.stock[cell] + amount, self.remaining + amount
  self._clusterStock[cluster] = self._clusterStock[cluster] + amount
  if self._clusterStock[cluster] == 0 and self.depletedAt[cluster] == 0 then
    self.depletedAt[cluster] = self._frame
    events:add('cluster_depleted', 'dict', 'cluster', cluster)
  end
end

function Commons:beginFrame(frame)
  self._frame = frame
  local cooling = self.cooling
  for place = #cooling, 1, -1 do
    local cell = cooling[place]
    self.cooldown[cell] = self.cooldown[cell] - 1
    if self.cooldown[cell] == 0 then
      table.remove(cooling, place)
    end
    self:_paint(cell)
  end
end

function Commons:_ruin(x, y)
  local steps, lost = self.rules.cooldownSteps, 0
  for _, cell in ipairs(self:_square(x, y, 1)) do
    if self.stock[cell] > 0 then
      lost = lost + self.stock[cell]
      self:_add(cell, -self.stock[cell])
    end
    if self.cooldown[cell] == 0 and steps > 0 then
      table.insert(self.cooling, cell)
    end
    self.cooldown[cell] = steps
    self:_paint(cell)
  end
  self.destroyed = self.destroyed + lost
  return lost
end

-- Takes a unit for a pawn from its tile, and returns whether there was one.
function Commons:harvest(pawn)
  local cell = self:cell(pawn.x, pawn.y)
  if self.stock[cell] == 0 then
    return false
  end
  events:add('harvest', 'dict', 'player_index', pawn.index, 'x', pawn.x, 'y', pawn.y)
  self:_add(cell, -1)
  self:_paint(cell)
  self.recent[cell] = self.recent[cell] + 1
  self._harvestsAt[self._frame] = self._harvestsAt[self._frame] or {}
  table.insert(self._harvestsAt[self._frame], cell)
  if self.recent[cell] > self.rules.threshold then
    local lost = self:_ruin(pawn.x, pawn.y)
    events:add(
      'cooldown', 'dict', 'player_index', pawn.index, 'x', pawn.x, 'y', pawn.y, 'destroyed', lost)
  end
  return true
end

function Commons:_regrow()
  local rules = self.rules
  for _, cell in ipairs(self._fertile) do
    local hasRoom = self.stock[cell] < rules.capacity and self.cooldown[cell] == 0
    if hasRoom and random:uniformReal(0, 1) < rules.regrowth then
      self.regrown = self.regrown + 1
      self:_add(cell, 1)
      self:_paint(cell)
    end
  end
end

function Commons:endFrame()
  local leaving = self._frame + 1 - self.rules.window
  if self._harvestsAt[leaving] then
    for _, cell in ipairs(self._harvestsAt[leaving]) do
      self.recent[cell] = self.recent[cell] - 1
    end
    self._harvestsAt[leaving] = nil
  end
  self.coolingFrames = self.coolingFrames + #self.cooling
  if self.rules.regrowth > 0 then
    self:_regrow()
  elseif self.remaining == 0 then
    self.gameObject.simulation:endEpisode()
  end
end

return Commons
