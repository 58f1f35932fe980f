-- The greenhouse, the generator, the med-bay and the mine. Any number may use one at once.

local events = require 'system.events'
local lifeSupport = require 'mars_colony.life_support'

local facilities = {}

local FULL = 100

function facilities.start(colony)
  colony.queue, colony.medicsOnDuty, colony.repairDone = {}, 0, 0
end

function facilities.mend(colony, engineer)
  colony.broken, engineer.finished = false, 1
  colony:count('repairs')
  events:add('generator_repaired', 'dict', 'identity', engineer.identity)
end

local function use(colony, colonist)
  local rules, site = colony.rules, colonist.site
  if site == 'greenhouse' then
    lifeSupport.add(colonist, 'energy', rules.refill_rate)
  elseif site == 'generator' and not colony.broken then
    lifeSupport.add(colonist, 'oxygen', rules.refill_rate)
  elseif site == 'med_bay' and not colonist.queuedAt and colonist.health < FULL then
    colonist.queuedAt = colony.cycle
    table.insert(colony.queue, colonist)
  end
end

local function mine(colony, colonist)
  local rules = colony.rules
  colonist.effort, colonist.dug = 'mine', colonist.dug + 1
  if colonist.dug == rules.mining_cycles then
    colonist.raw, colonist.dug, colonist.finished = colonist.raw + rules.mining_yield, 0, 1
    colony:count('mined', rules.mining_yield)
  end
end

-- Patients leave when they are well, dead or tired of waiting.
function facilities.tidyQueue(colony)
  local queue, body = colony.queue, colony.rules.body
  for place = #queue, 1, -1 do
    local patient = queue[place]
    local waited = colony.cycle - patient.queuedAt + 1
    if patient.gone or patient.body ~= body.use or patient.health == FULL then
      patient.queuedAt = nil
      table.remove(queue, place)
    end
    if patient.body == body.use then
      colony.totals.longest_wait = math.max(colony.totals.longest_wait, waited)
    end
  end
end

local function treat(colony, medics)
  facilities.tidyQueue(colony)
  colony.medicsOnDuty = #medics
  for place = 1, math.min(#medics, #colony.queue) do
    medics[place].effort, medics[place].finished = 'heal', 1
    lifeSupport.add(colony.queue[place], 'health', colony.rules.heal_rate)
  end
end

function facilities.serve(colony)
  local role, body, medics, mender = colony.rules.role, colony.rules.body, {}, nil
  for _, colonist in ipairs(colony.living) do
    local works, uses, site = colonist.body == body.work, colonist.body == body.use, colonist.site
    if works and colonist.role == role.scavenger and site == 'mine' then
      mine(colony, colonist)
    else
      colonist.dug = 0
    end
    -- An engineer who comes for air and finds none repairs, or all of them could wait for ever.
    if (works or uses) and colonist.role == role.engineer and site == 'generator' then
      if colony.broken then
        colonist.effort, mender = 'repair', mender or colonist
      end
    elseif works and colonist.role == role.medic and site == 'med_bay' then
      medics[#medics + 1] = colonist
    end
    if uses then
      use(colony, colonist)
    end
  end
  if mender then
    colony.repairDone = colony.repairDone + 1
    if colony.repairDone >= colony.rules.repair_cycles then
      facilities.mend(colony, mender)
    end
  end
  treat(colony, medics)
end

return facilities
