--[[ Publishes what a twin needs beyond the board: a level's own state, and what chance did in it.

Each is the observation TWIN.NAME, under the name that the twin has for it. The file in `readers/`
with the level's name says what they are. Nothing here changes the level or draws a number.
]]

local class = require 'common.class'
local tensor = require 'system.tensor'

local TwinReader = class.Class()

-- `cellOf(object)` numbers the `size` cells from 1.
function TwinReader:__init__(simulation, observations, size, cellOf)
  self.simulation, self.cellOf, self.avatars = simulation, cellOf, {}
  self._observations, self._size, self._outcomes = observations, size, {}
  for _, avatar in pairs(simulation:getAvatarGameObjects()) do
    self.avatars[avatar:getComponent('Avatar'):getIndex()] = avatar
  end
  self:order('move', 'moveRel')
  self:order('respawn', 'teleportToGroup')
end

function TwinReader:beforeFrame()
  self._outcomes = {}
end

-- Calls `note` with a method's arguments, before the method.
function TwinReader.before(object, name, note)
  local method = object[name]
  object[name] = function(...)
    note(...)
    return method(...)
  end
end

-- Returns the frames for which an object has had its state.
function TwinReader.age(object)
  return object._grid:frames(object:getPiece())
end

function TwinReader:components(kind)
  local found = {}
  for _, object in ipairs(self.simulation:getAllGameObjectsWithComponent(kind)) do
    found[#found + 1] = object:getComponent(kind)
  end
  return found
end

-- `read()` returns a list of numbers.
function TwinReader:values(name, read)
  table.insert(self._observations, {
    name = 'TWIN.' .. name,
    type = 'tensor.DoubleTensor',
    shape = {0},
    func = function() return tensor.DoubleTensor(read()) end,
  })
end

-- `read(component, index)` returns a number or a list for each player's component of this kind.
function TwinReader:players(name, kind, read)
  local components = self:components(kind)
  self:values(name, function()
    local values = {}
    for index, component in ipairs(components) do
      local own = read(component, index)
      for _, value in ipairs(type(own) == 'table' and own or {own}) do
        values[#values + 1] = value
      end
    end
    return values
  end)
end

function TwinReader:cooldown(beam, kind)
  self:players(beam .. '_cooldown', kind, function(own) return own._coolingTimer end)
end

local function filled(size, some)
  local values = {}
  for place = 1, size do
    values[place] = some[place] or 0
  end
  return values
end

-- `read(component)` returns a number for each component of this kind. Other cells have 0.
function TwinReader:cells(name, kind, read)
  local components = self:components(kind)
  self:values(name, function()
    local values = filled(self._size + 1, {})
    for _, component in ipairs(components) do
      values[self.cellOf(component.gameObject)] = read(component)
    end
    return values
  end)
end

-- Returns a function that sets one of `size` numbers for this frame; by default, one for each cell.
function TwinReader:outcome(name, size)
  size = size or self._size + 1
  self:values(name, function() return filled(size, self._outcomes[name] or {}) end)
  return function(place, value)
    self._outcomes[name] = self._outcomes[name] or {}
    self._outcomes[name][place] = value
  end
end

-- Numbers the players from 1 as they call a method, with a first argument that starts with `start`.
function TwinReader:order(act, method, start)
  local set, count = self:outcome(act .. '_order', #self.avatars), act .. ' so far'
  for index, avatar in ipairs(self.avatars) do
    self.before(avatar, method, function(_, first)
      if not start or first:sub(1, #start) == start then
        self._outcomes[count] = (self._outcomes[count] or 0) + 1
        set(index, self._outcomes[count])
      end
    end)
  end
end

return TwinReader
