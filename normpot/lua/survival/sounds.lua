-- Sounds pass through walls. A player keeps the last few that it heard, the newest first.

local channel = require('engine.streams').named('channel')

local sounds = {}

local SYMBOLS = 5

function sounds.start(wilds)
  wilds.symbolShift = wilds.rules.channel == 'swapped' and channel:uniformInt(1, SYMBOLS - 1) or 0
end

-- Returns the symbol that is heard when this one is said.
function sounds.carried(wilds, symbol)
  if wilds.rules.channel == 'scrambled' then
    return channel:uniformInt(1, SYMBOLS)
  end
  return (symbol - 1 + wilds.symbolShift) % SYMBOLS + 1
end

local function distance(one, other)
  return math.sqrt((one.x - other.x) ^ 2 + (one.y - other.y) ^ 2)
end

-- Returns the living players within earshot of a player or a mob, but for itself.
function sounds.audience(wilds, origin)
  local found = {}
  for _, body in ipairs(wilds.bodies) do
    if body.alive and body ~= origin and distance(body, origin) <= wilds.rules.hearing_radius then
      found[#found + 1] = body
    end
  end
  return found
end

-- `source` is a player's index, or 0 for the environment. `symbol` is 0 unless it is a voice.
function sounds.make(wilds, kind, origin, source, symbol)
  for _, body in ipairs(sounds.audience(wilds, origin)) do
    local direction = math.deg(math.atan2(origin.x - body.x, body.y - origin.y)) % 360
    local sound = {kind, distance(body, origin), direction, source, symbol, wilds.tick}
    table.insert(body.heard, 1, sound)
    body.heard[wilds.rules.sounds_kept + 1] = nil
    if symbol > 0 and wilds.bodies[source].tastes then
      body.toldSymbol = symbol
    end
  end
end

return sounds
