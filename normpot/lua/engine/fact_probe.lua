--[[ Publishes STATE.FACTS, the facts that `engines/lab2d/fact_reader.py` reads from the state.

Each word of the request is `Component.name:SIZE`, for the numbers in a field or method of the
avatars' components or of the scene's, or `#STATE`, for the number of objects in that state.
What cannot be read is NaN, since an error in an observation would abort the process.
]]

local readout = require 'engine.readout'

local NAN = 0 / 0

-- Writes the numbers in `value` after the place `at`, and returns the last place written.
local function flatten(value, values, at)
  if type(value) == 'userdata' then
    value = value:val()
  end
  if type(value) == 'table' then
    for _, item in ipairs(value) do
      at = flatten(item, values, at)
    end
    return at
  end
  values[at + 1] = (value == true and 1) or (value == false and 0) or tonumber(value) or NAN
  return at + 1
end

local function write(owner, name, values, at)
  local value = owner[name]
  if type(value) == 'function' then
    value = value(owner)
  end
  return flatten(value, values, at)
end

local function fill(values, at, size, value)
  for place = at + 1, at + size do
    values[place] = value
  end
end

-- An avatar that lacks the component has zeros.
local function attributeReader(simulation, kind, name, start, size)
  local holders, owners = {}, {}
  for _, avatar in pairs(simulation:getAvatarGameObjects()) do
    holders[avatar:getComponent('Avatar'):getIndex()] = avatar
  end
  local scene = simulation:getSceneObject()
  if scene and scene:hasComponent(kind) then
    holders = {scene}
  end
  local each = size / #holders
  for index, holder in ipairs(holders) do
    if holder:hasComponent(kind) then
      owners[#owners + 1] = {holder:getComponent(kind), start + each * (index - 1)}
    end
  end
  return function(values)
    local readable, own = #owners > 0 and each % 1 == 0, {}
    fill(values, start, size, 0)
    for _, owner in ipairs(owners) do
      local ok, count = pcall(write, owner[1], name, own, 0)
      readable = readable and ok and count == each
      for place = 1, readable and each or 0 do
        values[owner[2] + place] = own[place]
      end
    end
    if not readable then
      fill(values, start, size, NAN)
    end
  end
end

-- `places` has, for each state to be counted, the places of its count.
local function censusReader(simulation, places)
  local candidates, initial = {}, {}
  for _, own in pairs(places) do
    for _, place in ipairs(own) do
      initial[place] = NAN
    end
  end
  for _, object in ipairs(simulation:getAllGameObjects()) do
    local byGridName = {}
    for _, state in ipairs(object:getAllStates()) do
      for _, place in ipairs(places[state] or {}) do
        byGridName[object:getUniqueState(state)], initial[place] = places[state], 0
      end
    end
    if next(byGridName) then
      candidates[#candidates + 1] = {object = object, places = byGridName}
    end
  end
  return function(values)
    for place, count in next, initial do
      values[place] = count
    end
    for index = 1, #candidates do
      local object = candidates[index].object
      local own = candidates[index].places[object._grid:state(object:getPiece())]
      for place = 1, own and #own or 0 do
        values[own[place]] = values[own[place]] + 1
      end
    end
  end
end

return function(simulation, observations, request)
  local readers, places, size = {}, {}, 0
  for word in request:gmatch('%S+') do
    local state = word:match('^#(.+)$')
    if state then
      size, places[state] = size + 1, places[state] or {}
      table.insert(places[state], size)
    else
      local kind, name, count = word:match('^(.+)%.(.+):(%d+)$')
      table.insert(readers, attributeReader(simulation, kind, name, size, tonumber(count)))
      size = size + tonumber(count)
    end
  end
  if next(places) then
    table.insert(readers, censusReader(simulation, places))
  end
  readout.add(observations, 'STATE.FACTS', size, function(values)
    for _, read in ipairs(readers) do
      read(values)
    end
  end)
end
