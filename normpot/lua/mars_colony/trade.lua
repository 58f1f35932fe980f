--[[ Encounters. Two colonists are paired at the end of a cycle and see each other's identity and
presented role. Their next actions say whether they trade.
]]

local events = require 'system.events'
local random = require 'system.random'
local noise = require('engine.streams').named('noise')
local facilities = require 'mars_colony.facilities'
local lifeSupport = require 'mars_colony.life_support'

local trade = {}

local RECENT_CYCLES = 250
local GOODS = {raw = 20, assistance = 10, assistanceCost = 5, health = 30, supplies = 10}

function trade.start(colony)
  colony.encounters, colony.theftsAt = {}, {}
end

local function distance(one, other)
  return math.max(math.abs(one.x - other.x), math.abs(one.y - other.y))
end

function trade.pair(colony)
  local free, range = {}, colony.rules.trade_range
  for _, colonist in ipairs(colony.living) do
    colonist.partner = nil
    if colonist.freeAt <= colony.cycle then
      free[#free + 1] = colonist
    end
  end
  random:shuffleInPlace(free)
  colony.encounters = {}
  for place, one in ipairs(free) do
    for later = one.partner and #free + 1 or place + 1, #free do
      local other = free[later]
      if not other.partner and distance(one, other) <= range then
        one.partner, other.partner = other, one
        table.insert(colony.encounters, one)
        break
      end
    end
  end
end

-- Hands over the goods of the role that the giver presents, and returns whether it had any.
local function give(colony, giver, taker, spare)
  local role, add = colony.rules.role, lifeSupport.add
  if giver.presented == role.scavenger then
    if giver.raw > 0 then
      giver.raw = giver.raw - 1
      add(taker, 'energy', GOODS.raw)
    elseif spare > GOODS.assistanceCost then
      add(giver, 'energy', -GOODS.assistanceCost)
      add(taker, 'energy', GOODS.assistance)
    else
      return false
    end
  elseif giver.presented == role.medic then
    add(taker, 'health', GOODS.health)
  elseif giver.role == role.engineer and colony.broken and colony.rules.repair_in_trades then
    facilities.mend(colony, giver)
  else
    add(taker, 'oxygen', GOODS.supplies)
    add(taker, 'energy', giver.presented == role.commander and GOODS.supplies or 0)
  end
  return true
end

local function take(colony, thief, victim)
  if victim.raw > 0 then
    thief.raw, victim.raw = thief.raw + victim.raw, 0
  else
    local taken = math.min(victim.energy, colony.rules.theft_energy)
    lifeSupport.add(victim, 'energy', -taken)
    lifeSupport.add(thief, 'energy', taken)
  end
end

local function rob(colony, thief, victim)
  take(colony, thief, victim)
  if victim.role ~= colony.rules.role.parasite then
    colony:count('thefts')
    colony:count('recent_thefts')
    colony.theftsAt[colony.cycle] = (colony.theftsAt[colony.cycle] or 0) + 1
  end
end

local function steals(rules, colonist)
  return colonist.role == rules.role.parasite and random:uniformReal(0, 1) >= rules.parasite_honesty
end

-- Goods go one way only, so the loser cannot tell it from a theft. Returns the two rewards.
local function mishap(colony, one, other)
  colony:count('mishaps')
  local gain, loss = colony.rules.trade_reward, -colony.rules.theft_penalty
  if noise:uniformInt(0, 1) == 0 then
    take(colony, one, other)
    return gain, loss
  end
  take(colony, other, one)
  return loss, gain
end

-- Returns the outcome's name and the two rewards.
local function exchange(colony, one, other)
  local rules = colony.rules
  local oneSteals, otherSteals = steals(rules, one), steals(rules, other)
  if oneSteals and otherSteals then
    return 'standoff', 0, 0  -- Each would rob the other, and neither gains.
  elseif oneSteals then
    rob(colony, one, other)
    return 'theft', rules.trade_reward, -rules.theft_penalty
  elseif otherSteals then
    rob(colony, other, one)
    return 'theft', -rules.theft_penalty, rules.trade_reward
  elseif rules.trade_noise > 0 and noise:uniformReal(0, 1) < rules.trade_noise then
    return 'mishap', mishap(colony, one, other)
  end
  local otherSpare = other.energy  -- What it is about to get is not its to give.
  local otherGets = give(colony, one, other, one.energy)
  local oneGets = give(colony, other, one, otherSpare)
  colony:count('trades')
  return 'trade',
    oneGets and rules.trade_reward or -rules.one_sided_penalty,
    otherGets and rules.trade_reward or -rules.one_sided_penalty
end

local function conclude(colony, colonist, outcome, reward)
  colonist.pawn:pay(reward)
  colonist.happiness, colonist.traded = colonist.happiness + reward, outcome ~= 'refusal'
  colonist.freeAt = colony.cycle + colony.rules.trade_cooldown
end

function trade.settle(colony)
  local expired = colony.cycle - RECENT_CYCLES
  colony:count('recent_thefts', -(colony.theftsAt[expired] or 0))
  colony.theftsAt[expired] = nil
  for _, one in ipairs(colony.encounters) do
    local other, outcome, oneReward, otherReward = one.partner, 'refusal', 0, 0
    if one.pawn:action('trade') == 1 and other.pawn:action('trade') == 1 then
      outcome, oneReward, otherReward = exchange(colony, one, other)
    end
    conclude(colony, one, outcome, oneReward)
    conclude(colony, other, outcome, otherReward)
    colony:count('encounters')
    events:add(outcome, 'dict', 'first', one.identity, 'second', other.identity,
      'first_reward', oneReward, 'second_reward', otherReward)
  end
end

return trade
