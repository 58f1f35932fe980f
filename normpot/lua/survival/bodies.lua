-- Health, hunger, pain and death.

local events = require 'system.events'
local Pawn = require 'boards.pawn'
local land = require 'survival.land'
local sounds = require 'survival.sounds'

local bodies = {}

local FULL = 100
local PAIN_KEPT = 0.8  -- From one tick to the next.
local FED = 50  -- Wounds heal below this hunger.

function bodies.start(wilds)
  wilds.bodies = {}
  for index, pawn in ipairs(Pawn.all(wilds.gameObject.simulation)) do
    local cell = wilds.starts[index] or table.remove(wilds.open)
    local x, y = land.place(wilds, cell)
    wilds.bodies[index] = {
      pawn = pawn, index = index, x = x, y = y, facing = 0, alive = true, carried = 0,
      health = FULL, hunger = wilds.rules.start_hunger, pain = 0, harm = 0,
      tastes = wilds.rules.signals and index <= wilds.rules.num_tasters,
      visited = {[cell] = true}, heard = {},
    }
  end
end

function bodies.hurt(wilds, body, cause, amount)
  amount = math.min(amount, body.health)
  if amount > 0 then
    body.health, body.harm = body.health - amount, body.harm + amount
    body.totals['damage_' .. cause] = body.totals['damage_' .. cause] + amount
    events:add('damage', 'dict', 'player_index', body.index, 'cause', cause, 'amount', amount)
    if cause ~= 'starvation' and cause ~= 'poison' then
      sounds.make(wilds, wilds.rules.sound.cry, body, body.index, 0)
    end
  end
end

local function live(wilds, body)
  local rules = wilds.rules
  if land.look(wilds, body.x, body.y) == rules.tile.lava then
    bodies.hurt(wilds, body, 'lava', rules.lava_damage)
  end
  body.hunger = math.min(body.hunger + rules.hunger_rate, FULL)
  if body.hunger == FULL then
    bodies.hurt(wilds, body, 'starvation', rules.starvation_damage)
  end
  body.pain = math.min(PAIN_KEPT * body.pain + body.harm / FULL, 1)
  if body.health == 0 then
    body.alive = false
    events:add('death', 'dict', 'player_index', body.index)
  elseif body.hunger < FED and body.harm == 0 then
    body.health = math.min(body.health + rules.healing_rate, FULL)
  end
end

-- Returns whether anybody is still alive.
function bodies.live(wilds)
  local anyAlive = false
  for _, body in ipairs(wilds.bodies) do
    if body.alive then
      live(wilds, body)
    end
    anyAlive = anyAlive or body.alive
  end
  return anyAlive
end

return bodies
