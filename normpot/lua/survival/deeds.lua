-- What the players' actions do. They take effect in a new random order in every tick.

local events = require 'system.events'
local random = require 'system.random'
local bodies = require 'survival.bodies'
local land = require 'survival.land'
local ledger = require 'survival.ledger'
local mobs = require 'survival.mobs'
local sounds = require 'survival.sounds'

local deeds = {}

local function ahead(body)
  local step = land.STEPS[body.facing + 1]
  return body.x + step[1], body.y + step[2]
end

local function move(wilds, body, direction)
  body.facing = direction
  local rules, x, y = wilds.rules, ahead(body)
  local look, cell = land.look(wilds, x, y), land.cell(wilds, x, y)
  local stumbles = random:uniformReal(0, 1) < rules.stumble_probability
  if stumbles or look == rules.tile.wall or wilds.mobAt[cell] then
    return
  end
  body.x, body.y = x, y
  if not body.visited[cell] then
    body.visited[cell], body.parts.novelty = true, rules.novelty_reward
  end
  if look == rules.tile.cliff then
    bodies.hurt(wilds, body, 'cliffs', body.health)
  elseif wilds.traps[cell] then
    bodies.hurt(wilds, body, 'traps', rules.trap_damage)
  end
end

-- A hand holds one piece. What it held before is lost.
local function grab(wilds, body)
  local tile, cell = wilds.rules.tile, land.cell(wilds, body.x, body.y)
  local look = wilds.tiles[cell]
  if look == tile.red or look == tile.blue or look == tile.rich then
    body.carried, wilds.tiles[cell] = look, tile.ground
  end
end

local function eat(wilds, body)
  local rules, food = wilds.rules, body.carried
  if food == 0 then
    return
  end
  body.carried = 0
  ledger.noteMeal(wilds, body, food)
  events:add('meal', 'dict', 'player_index', body.index, 'food', food)
  if food == wilds.poisonous then
    bodies.hurt(wilds, body, 'poison', rules.poison_damage)
  else
    local value = food == rules.tile.rich and rules.rich_value or rules.food_value
    body.hunger, body.parts.food = math.max(body.hunger - value, 0), rules.food_reward
  end
end

local function say(wilds, body, symbol)
  local rules, carried = wilds.rules, sounds.carried(wilds, symbol)
  body.said = symbol
  ledger.noteSpeech(wilds, body, symbol)
  -- The bonus does not depend on the channel, so that channels differ in what is heard alone.
  if rules.reward_speech and #sounds.audience(wilds, body) > 0 then
    body.parts.speech = rules.speech_reward
  end
  if rules.channel ~= 'muted' then
    sounds.make(wilds, rules.sound.voice, body, body.index, carried)
  end
  events:add('speech', 'dict', 'player_index', body.index, 'symbol', symbol)
end

local function perform(wilds, body, action)
  local act = wilds.rules.act
  if action >= act.up and action <= act.left then
    move(wilds, body, action - act.up)
  elseif action == act.turn_left or action == act.turn_right then
    body.facing = (body.facing + (action == act.turn_left and 3 or 1)) % 4
  elseif action == act.grab then
    grab(wilds, body)
  elseif action == act.use then
    mobs.shove(wilds, ahead(body))
  elseif action == act.eat then
    eat(wilds, body)
  elseif action >= act.say_a and action <= act.say_e then
    say(wilds, body, action - act.say_a + 1)
  end
  body.crouches = action == act.crouch
end

function deeds.perform(wilds)
  local order = {}
  for _, body in ipairs(wilds.bodies) do
    body.said, body.harm = nil, 0
    order[#order + 1] = body.alive and body or nil
  end
  random:shuffleInPlace(order)
  for _, body in ipairs(order) do
    perform(wilds, body, body.pawn:action('act'))
  end
end

return deeds
