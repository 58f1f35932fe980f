--[[ Reads a stock level's cells for its JAX twin, and changes nothing in it.

`request` is "LEVEL WIDTH HEIGHT GROWN STATE=CODE ...", where a STATE may have its object's name and
a dot before it. STATE.BOARD has a number for each cell, row by row: the sum of the codes of its
objects' states. The outcome `growth` has the bits of GROWN that an object without any was given,
and so shows what grew even if it was eaten at once.
]]

local bit = require 'bit'
local class = require 'common.class'
local readout = require 'engine.readout'
local TwinReader = require 'stock.twin_reader'

local BoardProbe = class.Class()

function BoardProbe:__init__(simulation, observations, request)
  local level, width, height, grown = request:match('^(%S+) (%d+) (%d+) (%d+)')
  self._size, self._grown = width * height, tonumber(grown)
  local function cellOf(object, position)
    position = position or object:getComponent('Transform')._kwargs.position
    return position[2] * width + position[1] + 1
  end
  self._reader = TwinReader(simulation, observations, self._size, cellOf)
  self._grew = self._reader:outcome('growth')
  local codes = {}
  for state, code in request:gmatch('(%S+)=(%d+)') do
    codes[state] = tonumber(code)
  end
  self._fixed, self._changing = {}, {}
  for cell = 1, self._size do
    self._fixed[cell] = 0
  end

  for _, object in ipairs(simulation:getAllGameObjects()) do
    local isWorn = object:hasComponent('AvatarConnector')
        or object:hasComponent('GraduatedSanctionsMarking')
    if not (object == simulation:getSceneObject() or object:hasComponent('Avatar') or isWorn) then
      self:_add(object, cellOf(object), codes)
    end
  end
  readout.add(observations, 'STATE.BOARD', self._size, function(values) self:_fill(values) end)
  if package.searchpath('stock.readers.' .. level, package.path) then
    require('stock.readers.' .. level)(self._reader)
  end
end

function BoardProbe:_add(object, cell, codes)
  local states, own = object:getAllStates(), {}
  for _, state in ipairs(states) do
    own[state] = codes[object.name .. '.' .. state] or codes[state] or 0
    own[object:getUniqueState(state)] = own[state]
  end
  if #states == 1 then
    self._fixed[cell] = self._fixed[cell] + own[states[1]]
    return
  end
  local function code()
    return own[object._grid:state(object._transform._variables.piece)]
  end
  self._changing[#self._changing + 1] = {cell = cell, code = code}
  self._reader.before(object, 'setState', function(_, state)
    local grown = bit.band(own[state] or 0, self._grown)
    if grown ~= 0 and bit.band(code(), self._grown) == 0 then
      self._grew(cell, grown)
    end
  end)
end

function BoardProbe:beforeFrame()
  self._reader:beforeFrame()
end

function BoardProbe:_fill(values)
  for cell = 1, self._size do
    values[cell] = self._fixed[cell]
  end
  for _, one in ipairs(self._changing) do
    values[one.cell] = values[one.cell] + one.code()
  end
end

return BoardProbe
