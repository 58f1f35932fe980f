--[[ Random numbers for a source of chance that a setting can switch on.

The engine has one generator. A source that drew from it would shift every later draw, even where
it changed nothing else. So each has a stream of its own, seeded anew in every episode. The
generator is L'Ecuyer's (1988), whose products fit into a double.
]]

local random = require 'system.random'

local FIRST, SECOND = 2147483563, 2147483399

local streams = {}
local Stream = {}
local named = {}

-- Recordings of format 1 were played with the engine's generator alone.
streams.shared = false

function Stream:uniformReal(low, high)
  if streams.shared then
    return random:uniformReal(low, high)
  end
  self._first, self._second = 40014 * self._first % FIRST, 40692 * self._second % SECOND
  return low + (high - low) * ((self._first - self._second) % (FIRST - 1)) / (FIRST - 1)
end

function Stream:uniformInt(low, high)
  if streams.shared then
    return random:uniformInt(low, high)
  end
  return math.floor(self:uniformReal(low, high + 1))
end

-- Returns the stream with this name. Ask for it when a module is loaded.
function streams.named(name)
  named[name] = named[name] or setmetatable({}, {__index = Stream})
  return named[name]
end

-- It disturbs the engine's generator, so call it before that is seeded for the episode.
function streams.seed(seed)
  for name, stream in next, named do
    random:seed(seed)
    for place = 1, #name do
      random:seed(random:uniformInt(0, 2 ^ 40) + name:byte(place))
    end
    stream._first = random:uniformInt(1, FIRST - 1)
    stream._second = random:uniformInt(1, SECOND - 1)
  end
end

return streams
