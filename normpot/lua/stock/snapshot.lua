-- Remembers the tables, upvalues and tensors that an object can reach, to put them back later.

local snapshot = {}

local function isTensor(value)
  local metatable = getmetatable(value)
  return type(metatable) == 'table' and metatable.clone ~= nil and metatable.shape ~= nil
end

local function copyOf(source)
  local copy = {}
  for key, value in next, source do
    copy[key] = value
  end
  return copy
end

local function restoreTable(target, copy)
  for key in next, target do
    if copy[key] == nil then
      rawset(target, key, nil)
    end
  end
  for key, value in next, copy do
    rawset(target, key, value)
  end
end

local function restoreUpvalues(closure, values)
  for index = 1, values.count do
    local _, value = debug.getupvalue(closure, index)
    if not rawequal(value, values[index]) then
      debug.setupvalue(closure, index, values[index])
    end
  end
end

-- Returns a function that restores what `root` reaches without passing through `ignored` tables.
function snapshot.take(root, ignored)
  local tables, closures, tensors = {[_G] = copyOf(_G)}, {}, {}
  local seen, pending = {[_G] = true}, {}
  for _, value in ipairs(ignored) do
    seen[value] = true
  end
  -- dmlab2d's own modules lead to the properties, which outlive an episode.
  for name, module in next, package.loaded do
    if name:find('^common%.') or name:find('^system%.') then
      seen[module] = true
    end
  end

  local function reach(value)
    local kind = type(value)
    if (kind == 'table' or kind == 'function' or kind == 'userdata') and not seen[value] then
      seen[value] = true
      pending[#pending + 1] = value
    end
  end

  reach(root)
  while #pending > 0 do
    local item = table.remove(pending)
    if type(item) == 'table' then
      tables[item] = copyOf(item)
      reach(getmetatable(item))
      for key, value in next, item do
        reach(key)
        reach(value)
      end
    elseif type(item) == 'function' then
      local values = {count = debug.getinfo(item, 'u').nups}
      for index = 1, values.count do
        values[index] = select(2, debug.getupvalue(item, index))
        reach(values[index])
      end
      closures[item] = values
    elseif isTensor(item) then
      tensors[item] = item:clone()
    end
  end

  return function()
    for target, copy in next, tables do
      restoreTable(target, copy)
    end
    for closure, values in next, closures do
      restoreUpvalues(closure, values)
    end
    for target, copy in next, tensors do
      target:copy(copy)
    end
  end
end

return snapshot
