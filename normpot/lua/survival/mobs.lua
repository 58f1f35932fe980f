--[[ Mobs guard their lairs. One that stands beside a player hisses, and strikes that cell in the
next tick, whoever is on it by then.
]]

local random = require 'system.random'
local bodies = require 'survival.bodies'
local land = require 'survival.land'
local sounds = require 'survival.sounds'

local mobs = {}

local SCENT, LEASH = 4, 5  -- Steps from the mob to its prey, and to its lair.
local PACE = 0.7  -- The chance of a step in a tick.
local RECOVERY, STUNNED = 2, 10  -- Idle ticks after a strike, and after a shove.

local function steps(x, y, other)
  return math.abs(x - other.x) + math.abs(y - other.y)
end

function mobs.start(wilds)
  wilds.mobs, wilds.mobAt = {}, {}
  for index, cell in ipairs(wilds.lairs) do
    local x, y = land.place(wilds, cell)
    wilds.mobs[index] = {x = x, y = y, lair = {x = x, y = y}, idle = 0}
    wilds.mobAt[cell] = wilds.mobs[index]
  end
end

function mobs.shove(wilds, x, y)
  local mob = wilds.mobAt[land.cell(wilds, x, y)]
  if mob then
    mob.idle, mob.aim = STUNNED, nil
  end
end

local function nearest(wilds, x, y)
  local prey, least = nil, math.huge
  for _, body in ipairs(wilds.bodies) do
    if body.alive and steps(x, y, body) < least then
      prey, least = body, steps(x, y, body)
    end
  end
  return prey, least
end

-- Hurts whoever stands at `aim`.
function mobs.strike(wilds, aim)
  for _, body in ipairs(wilds.bodies) do
    if body.alive and steps(body.x, body.y, aim) == 0 then
      bodies.hurt(wilds, body, 'mobs', wilds.rules.strike_damage * (body.crouches and 0.5 or 1))
    end
  end
end

local function canEnter(wilds, mob, x, y)
  local tile, look = wilds.rules.tile, land.look(wilds, x, y)
  local safe = look ~= tile.wall and look ~= tile.lava and look ~= tile.cliff
  return safe and not wilds.mobAt[land.cell(wilds, x, y)] and steps(x, y, mob.lair) <= LEASH
end

local function walk(wilds, mob, prey)
  local first = random:uniformInt(0, 3)
  for turn = 0, 3 do
    local step = land.STEPS[(first + turn) % 4 + 1]
    local x, y = mob.x + step[1], mob.y + step[2]
    local suits = not prey or steps(x, y, prey) < steps(mob.x, mob.y, prey)
    if suits and canEnter(wilds, mob, x, y) then
      wilds.mobAt[land.cell(wilds, mob.x, mob.y)], wilds.mobAt[land.cell(wilds, x, y)] = nil, mob
      mob.x, mob.y = x, y
      return
    end
  end
end

function mobs.act(wilds)
  for _, mob in ipairs(wilds.mobs) do
    local prey, distance = nearest(wilds, mob.x, mob.y)
    if mob.aim then
      mobs.strike(wilds, mob.aim)
      mob.aim, mob.idle = nil, RECOVERY
    elseif mob.idle > 0 then
      mob.idle = mob.idle - 1
    elseif distance == 1 then
      mob.aim = {x = prey.x, y = prey.y}
      sounds.make(wilds, wilds.rules.sound.hiss, mob, 0, 0)
    elseif random:uniformReal(0, 1) < PACE then
      walk(wilds, mob, distance <= SCENT and prey or nil)
    end
  end
end

return mobs
