--[[ Reads a stock level's cells for its JAX twin, and changes nothing in it.

`request` is "LEVEL WIDTH HEIGHT GROWN STATE=CODE ...", where a STATE may have its object's name and
a dot before it. STATE.BOARD has a number for each cell, row by row: the sum of the codes of its
objects' states. The outcome `growth` has the bits of GROWN that an object without any was given,
and so shows what grew even if it was eaten at once.

Asking every object for its state would take longer than the frame itself. So only those are asked
that have been told to change it, until the change has come about.
]]

local bit = require 'bit'
local class = require 'common.class'
local tensor = require 'system.tensor'
local TwinReader = require 'stock.twin_reader'

local FEW_CELLS = 8 -- Up to so many are faster to write one by one.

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
  self._fixed, self._changing, self._unsettled = {}, {}, {}
  self._values, self._buffer = {}, tensor.Int32Tensor(self._size)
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
  observations[#observations + 1] = {
    name = 'STATE.BOARD',
    type = 'tensor.Int32Tensor',
    shape = {self._size},
    func = function() return self:_read() end,
  }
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
  -- `checks` is how often it must yet be found with the code that it was last told to take.
  local one = {cell = cell, code = 0, checks = 0}
  function one.read()
    return own[object._grid:state(object._transform._variables.piece)]
  end
  self._changing[#self._changing + 1] = one
  local manager = object:getComponent('StateManager')
  local setState = manager.setState
  manager.setState = function(_, grid, state)
    local code = own[state] or 0
    -- Some levels tell every cell its present state again in every frame.
    if code ~= one.code or one.checks > 0 then
      local grown = bit.band(code, self._grown)
      if grown ~= 0 and bit.band(one.read(), self._grown) == 0 then
        self._grew(cell, grown)
      end
      self:_expect(one, code)
    end
    return setState(manager, grid, state)
  end
end

-- A change is queued, and may come in a later frame. Of two, the first may show for a frame.
function BoardProbe:_expect(one, code)
  if one.checks == 0 then
    self._unsettled[#self._unsettled + 1] = one
  end
  one.wanted, one.checks = code, math.min(one.checks + 1, 2)
end

function BoardProbe:afterStart()
  for cell = 1, self._size do
    self._values[cell] = self._fixed[cell]
  end
  for _, one in ipairs(self._changing) do
    one.code = one.read()
    self._values[one.cell] = self._values[one.cell] + one.code
  end
  self._buffer:val(self._values)
end

function BoardProbe:beforeFrame()
  self._reader:beforeFrame()
end

function BoardProbe:_read()
  local values, unsettled, changed = self._values, {}, {}
  for _, one in ipairs(self._unsettled) do
    local code = one.read()
    if code ~= one.code then
      values[one.cell], one.code = values[one.cell] + code - one.code, code
      changed[#changed + 1] = one.cell
    end
    one.checks = one.checks - (code == one.wanted and 1 or 0)
    unsettled[#unsettled + 1] = one.checks > 0 and one or nil
  end
  self._unsettled = unsettled
  if #changed > FEW_CELLS then
    self._buffer:val(values)
  else
    for _, cell in ipairs(changed) do
      self._buffer(cell):val(values[cell])
    end
  end
  return self._buffer
end

return BoardProbe
