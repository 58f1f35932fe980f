--[[ Scene component: publishes the players' senses and their totals.

`substrates/survival/vocabulary.py` names the columns.
]]

local class = require 'common.class'
local component = require 'meltingpot.lua.modules.component'
local readout = require 'engine.readout'
local land = require 'survival.land'

local Observer = class.Class(component.Component)

local SILENCE = {0, 0, 0, 0, 0}

function Observer:__init__()
  Observer.Base.__init__(self, {name = 'WildsObserver'})
end

-- A mob or another player hides the ground that it stands on. A player sees its own.
local function writeVision(values, at, wilds, body)
  local sight, tile = wilds.rules.sight, wilds.rules.tile
  local function put(x, y, look)
    values[at + (y - body.y + sight) * (2 * sight + 1) + x - body.x + sight + 1] = look
  end
  for y = body.y - sight, body.y + sight do
    for x = body.x - sight, body.x + sight do
      put(x, y, land.look(wilds, x, y))
    end
  end
  for _, other in ipairs(wilds.bodies) do
    local apart = other.x ~= body.x or other.y ~= body.y
    if other.alive and apart and land.inSight(wilds, body, other.x, other.y) then
      put(other.x, other.y, tile.agent)
    end
  end
  for _, mob in ipairs(wilds.mobs) do
    if land.inSight(wilds, body, mob.x, mob.y) then
      put(mob.x, mob.y, tile.mob)
    end
  end
  return at + (2 * sight + 1) ^ 2
end

local function writeSenses(values, at, wilds, body)
  local rules = wilds.rules
  at = writeVision(values, at, wilds, body)
  for place = 1, rules.sounds_kept do
    local sound = body.heard[place] or SILENCE
    for column = 1, #SILENCE do
      values[at + column] = sound[column]
    end
    values[at + 6], at = sound[6] and wilds.tick - sound[6] or 0, at + 6
  end
  values[at + 1], values[at + 2], values[at + 3] = body.health, body.hunger, body.pain
  values[at + 4], values[at + 5] = body.carried, body.tastes and wilds.poisonous or 0
  values[at + 6], values[at + 7], values[at + 8] = body.x, body.y, body.facing
  values[at + 9], values[at + 10] = rules.side, rules.checksum
end

function Observer:addObservations(_, _, observations)
  local wilds = self.gameObject:getComponent('Wilds')
  local rules, players = wilds.rules, self.gameObject.simulation:getNumPlayers()
  readout.add(observations, 'STATE.PLAYERS', players * rules.columns, function(values)
    for index, body in ipairs(wilds.bodies) do
      local at = (index - 1) * rules.columns + 1
      values[at] = body.pawn:reward()
      for place, name in ipairs(rules.parts) do
        values[at + place] = body.parts[name]
      end
      if body.alive then
        writeSenses(values, at + #rules.parts, wilds, body)
      else
        for place = at + #rules.parts + 1, index * rules.columns do
          values[place] = 0
        end
      end
    end
  end)
  readout.add(observations, 'STATE.TOTALS', players * #rules.totals, function(values)
    for index, body in ipairs(wilds.bodies) do
      for column, name in ipairs(rules.totals) do
        values[(index - 1) * #rules.totals + column] = body.totals[name]
      end
    end
  end)
end

return Observer
