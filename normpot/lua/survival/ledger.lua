-- Each player's rewards, part by part, and its totals for the episode.

local ledger = {}

local LETTERS = {'a', 'b', 'c', 'd', 'e'}

local function zeros(names, into)
  for _, name in ipairs(names) do
    into[name] = 0
  end
  return into
end

local function count(body, name, amount)
  body.totals[name] = body.totals[name] + (amount or 1)
end

function ledger.start(wilds)
  for _, body in ipairs(wilds.bodies) do
    body.totals, body.parts = zeros(wilds.rules.totals, {}), zeros(wilds.rules.parts, {})
  end
end

function ledger.open(wilds)
  for _, body in ipairs(wilds.bodies) do
    zeros(wilds.rules.parts, body.parts)
  end
end

local function countSymbol(body, kind, symbol, red)
  count(body, kind .. LETTERS[symbol])
  count(body, kind .. LETTERS[symbol] .. '_red', red and 1 or 0)
end

function ledger.noteSpeech(wilds, body, symbol)
  count(body, 'speech')
  if body.tastes then
    countSymbol(body, 'said_', symbol, wilds.poisonous == wilds.rules.tile.red)
  end
end

function ledger.noteMeal(wilds, body, food)
  local tile = wilds.rules.tile
  count(body, food == wilds.poisonous and 'poisoned' or 'food')
  if food == tile.rich then
    count(body, 'rich_food')
  elseif body.toldSymbol and not body.tastes then
    countSymbol(body, 'after_', body.toldSymbol, food == tile.red)
  end
end

local function share(wilds, name)
  local sum = 0
  for _, body in ipairs(wilds.bodies) do
    sum = sum + body.parts[name]
  end
  for _, body in ipairs(wilds.bodies) do
    body.parts[name] = sum / #wilds.bodies
  end
end

function ledger.close(wilds)
  local rules = wilds.rules
  for _, body in ipairs(wilds.bodies) do
    body.parts.survival = body.alive and rules.survival_reward or 0
    body.parts.damage = -rules.damage_cost * body.harm * (1 + body.pain)
    count(body, 'lifetime', body.alive and 1 or 0)
  end
  for _, name in ipairs(rules.parts) do
    if rules.signals then
      share(wilds, name)
    end
    for _, body in ipairs(wilds.bodies) do
      body.pawn:pay(body.parts[name])
      count(body, 'reward_' .. name, body.parts[name])
    end
  end
end

return ledger
