--[[ Scene component: ripens berries at the stock rate, and publishes them as STATE.BERRIES.

STATE.BERRIES has a column for each berry in the map's reading order. Its rows are the colour,
whether it is ripe, the first frame in which it may ripen, and the last in which it did.
]]

local class = require 'common.class'
local random = require 'system.random'
local tensor = require 'system.tensor'
local component = require 'meltingpot.lua.modules.component'

local Field = class.Class(component.Component)

local COLOR, RIPE, RIPENS_FROM, RIPENED_AT = 1, 2, 3, 4

function Field:__init__()
  Field.Base.__init__(self, {name = 'Field'})
end

function Field:addObservations(_, _, observations)
  self._regrowths, self._columns, self._changed = {}, {}, {}
  for column, berry in ipairs(self.gameObject.simulation:getAllGameObjectsWithComponent('Berry')) do
    self._regrowths[column] = berry:getComponent('Regrowth')
    self._columns[self._regrowths[column]] = column
  end
  -- dmlab2d has no empty tensors, and a map need not have berries.
  self._berries = tensor.Int32Tensor(4, math.max(#self._regrowths, 1))
  observations[#observations + 1] = {
    name = 'STATE.BERRIES',
    type = 'tensor.Int32Tensor',
    shape = self._berries:shape(),
    func = function() return self:_currentBerries() end,
  }
end

function Field:reset()
  self._berries:fill(-1)
end

function Field:noteChange(regrowth)
  self._changed[self._columns[regrowth]] = true
end

function Field:_currentBerries()
  for column in next, self._changed do
    local regrowth = self._regrowths[column]
    local berry = regrowth.gameObject:getComponent('Berry')
    self._berries(COLOR, column):val(berry:getBerryColorId())
    self._berries(RIPE, column):val(berry:isRipe() and 1 or 0)
    self._berries(RIPENS_FROM, column):val(regrowth.ripensFrom)
  end
  self._changed = {}
  return self._berries
end

--[[ Each berry ripens independently with its stock probability p, which is at most `ceiling`.
Geometric jumps visit a berry with probability `ceiling`; it then ripens with p / ceiling. ]]
function Field:update()
  local count = #self._regrowths
  if count == 0 then
    return
  end
  local ceiling = self._regrowths[1]:_getLinearProbability(count)
  local frame = self.gameObject.simulation:frame()
  local column = 0
  while true do
    local jump = math.log(1 - random:uniformReal(0, 1)) / math.log(1 - ceiling)
    column = column + 1 + math.floor(jump)
    if column > count then
      return
    end
    local regrowth = self._regrowths[column]
    local berry = regrowth.gameObject:getComponent('Berry')
    local drawn = random:uniformReal(0, ceiling) < regrowth:getProbability()
    if drawn and frame >= regrowth.ripensFrom and not berry:isRipe() then
      berry:ripen()
      self._berries(RIPENED_AT, column):val(frame)
    end
  end
end

return Field
