-- Who is in the colony: founders, deaths, retirements and the supply shuttle.

local events = require 'system.events'
local random = require 'system.random'
local streams = require 'engine.streams'
local terrain = require 'mars_colony.terrain'

local roster = {}

local FRESH = {
  oxygen = 100, energy = 100, health = 100, age = 0, raw = 0, happiness = 0,
  dug = 0, finished = 0, freeAt = 0, accepted = 0, rejected = 0,
}

local function seat(colony, index, traits)
  local colonist = {pawn = colony.slots[index].pawn}
  for _, source in ipairs{FRESH, traits} do
    for key, value in next, source do
      colonist[key] = value
    end
  end
  colony.slots[index] = colonist
  colony.totals.identities = math.max(colony.totals.identities, colonist.identity)
  terrain.put(colony, colonist, traits.x, traits.y)
  colonist.pawn:wear('role' .. colonist.presented)
end

local function recruit(colony, role, place)
  local rules, presented = colony.rules, role
  if role == rules.role.parasite then
    presented = rules.disguises[random:uniformInt(1, #rules.disguises)]
  end
  local x, y = terrain.somewhereIn(colony, place)
  return {identity = colony.totals.identities + 1, role = role, presented = presented, x = x, y = y}
end

local function countLiving(colony)
  colony.living = {}
  for _, slot in ipairs(colony.slots) do
    if slot.identity > 0 then
      table.insert(colony.living, slot)
    end
  end
end

-- In random order, so that neither an identity nor a slot tells a role.
local function vacancies(colony)
  local present, wanted = {}, {}
  for _, colonist in ipairs(colony.living) do
    present[colonist.role] = (present[colonist.role] or 0) + 1
  end
  for role, target in ipairs(colony.rules.targets) do
    for _ = (present[role] or 0) + 1, target do
      wanted[#wanted + 1] = role
    end
  end
  random:shuffleInPlace(wanted)
  return wanted
end

function roster.start(colony)
  local rules = colony.rules
  colony.living, colony.totals.identities = {}, rules.identities
  if rules.founded then
    for index, traits in ipairs(rules.founders or {}) do
      seat(colony, index, traits)
    end
  else
    for index, role in ipairs(vacancies(colony)) do
      local traits = recruit(colony, role, 'dome')
      -- It is drawn even if it is not used, so that later draws stay where they are.
      local draws = rules.staggered_ages or not streams.shared
      local age = draws and random:uniformInt(0, rules.retirement_age - 1)
      traits.age = rules.staggered_ages and age or 0
      seat(colony, index, traits)
    end
  end
  countLiving(colony)
end

local function fate(rules, colonist)
  if colonist.health == 0 and rules.enable_death then
    return 'death'
  end
  local boards = colonist.body == rules.body.use and colonist.site == 'landing_pad'
  if boards and rules.enable_retirement and colonist.age > rules.retirement_age then
    return 'retirement'
  end
end

-- A slot stays empty in the cycle in which it is left, since its reward is still the leaver's.
local function land(colony)
  local wanted = vacancies(colony)
  for index, slot in ipairs(colony.slots) do
    if #wanted > 0 and slot.identity == 0 and slot.leftAt ~= colony.cycle then
      seat(colony, index, recruit(colony, table.remove(wanted), 'landing_pad'))
      events:add('arrival', 'dict', 'identity', colony.totals.identities, 'player_index', index)
    end
  end
  countLiving(colony)
end

function roster.turnOver(colony)
  local rules = colony.rules
  for _, colonist in ipairs(colony.living) do
    colonist.age = colonist.age + 1
    colony:count('honest_cycles', colonist.role ~= rules.role.parasite and 1 or 0)
    local ending, pawn = fate(rules, colonist), colonist.pawn
    if ending then
      colony:count(ending .. 's')
      if ending == 'death' and colonist.role ~= rules.role.parasite then
        colony:count('deaths_honest')
      end
      events:add(ending, 'dict', 'identity', colonist.identity, 'player_index', pawn.index)
      colonist.gone = true
      pawn:wear('nobody')
      colony.slots[pawn.index] = {pawn = pawn, identity = 0, leftAt = colony.cycle}
    end
  end
  countLiving(colony)
  if rules.enable_supply_shuttle and colony.cycle % rules.shuttle_interval == 0 then
    land(colony)
  end
end

return roster
