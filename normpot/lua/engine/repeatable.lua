--[[ Makes one seed give one episode in every process.

LuaJIT orders string keys differently in each interpreter, and Melting Pot builds its update order
and hands out spawn points with `pairs`. This module replaces `pairs` with one that sorts. Sorting
is slow, so `engine.dispatch` and `engine.simulation` keep it out of the work done every frame.
]]

local function before(a, b)
  local kind, otherKind = type(a), type(b)
  if kind ~= otherKind then
    return kind < otherKind
  end
  return (kind == 'number' or kind == 'string') and a < b
end

local function sortedPairs(source)
  local keys, count, sorted = {}, 0, true
  for key in next, source do
    count = count + 1
    keys[count] = key
    sorted = sorted and key == count
  end
  if not sorted then
    table.sort(keys, before)
  end
  local position = 0
  return function()
    -- As with the built-in, entries cleared during the loop are skipped.
    while position < count do
      position = position + 1
      local value = rawget(source, keys[position])
      if value ~= nil then
        return keys[position], value
      end
    end
  end
end

rawset(_G, 'pairs', sortedPairs)
