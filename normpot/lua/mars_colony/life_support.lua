-- What a cycle costs a colonist in oxygen, energy and health.

local lifeSupport = {}

local FULL = 100
local JOBS = {repair = true, heal = true, mine = true}

function lifeSupport.add(colonist, vital, amount)
  colonist[vital] = math.min(math.max(colonist[vital] + amount, 0), FULL)
end

local function oxygenUse(colony, colonist, inStorm)
  local rules, model = colony.rules, colony.rules.oxygen_model
  local free = (model == 'wasteland' and colonist.zone ~= 'wasteland')
    or (model == 'generator' and not colony.broken)
    or (model == 'zone' and colonist.zone == 'dome')
  if free then
    return 0
  end
  local factor = colonist.zone == 'wasteland' and rules.wasteland_oxygen_factor or 1
  return rules.oxygen_rate * factor * (inStorm and rules.storm_oxygen_factor or 1)
end

local function energyUse(rules, colonist)
  local model, effort = rules.energy_model, colonist.effort
  if model == 'movement' then
    return effort == 'move' and rules.move_energy or rules.rest_energy
  elseif model == 'action' then
    return colonist.finished * rules.job_energy
  elseif model == 'work' then
    return JOBS[effort] and rules.work_energy or 0
  end
  return rules[effort .. '_energy'] + (colonist.traded and rules.trade_energy or 0)
end

function lifeSupport.drain(colony, colonist)
  local rules = colony.rules
  local inStorm = colony.stormLeft > 0 and colonist.zone == 'wasteland'
  local sheltered = colonist.role == rules.role.medic and colonist.site == 'med_bay'
  if inStorm then
    colony:count('storm_exposure')
    lifeSupport.add(colonist, 'energy', -rules.storm_energy)
  end
  -- The med-bay spares its medics the cost of living, but not that of their work.
  if not sheltered or (JOBS[colonist.effort] and rules.energy_model ~= 'movement') then
    lifeSupport.add(colonist, 'energy', -energyUse(rules, colonist))
  end
  if not sheltered then
    lifeSupport.add(colonist, 'oxygen', -oxygenUse(colony, colonist, inStorm))
    if colonist.oxygen == 0 or colonist.energy == 0 then
      lifeSupport.add(colonist, 'health', -rules.health_loss)
    end
  end
end

return lifeSupport
