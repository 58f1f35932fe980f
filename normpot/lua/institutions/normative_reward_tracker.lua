--[[ Avatar component: pays the institution's rewards and keeps this frame's account of them.

The fields `alpha`, `beta`, `c` and `penalty` hold amounts without their signs, as the
`reward_component` events do. `hit` says whether this player's zap hit anybody.
]]

local args = require 'common.args'
local class = require 'common.class'
local events = require 'system.events'
local component = require 'meltingpot.lua.modules.component'

local NormativeRewardTracker = class.Class(component.Component)

function NormativeRewardTracker:__init__(kwargs)
  kwargs = args.parse(kwargs, {
    {'name', args.default('NormativeRewardTracker')},
    {'alphaInReward', args.booleanType},
  })
  NormativeRewardTracker.Base.__init__(self, kwargs)
  self._config.alphaInReward = kwargs.alphaInReward
end

function NormativeRewardTracker:reset()
  self.alpha, self.beta, self.c, self.penalty, self.hit = 0, 0, 0, 0, false
end

NormativeRewardTracker.preUpdate = NormativeRewardTracker.reset

function NormativeRewardTracker:_book(part, amount, reward)
  if amount == 0 then
    return
  end
  local avatar = self.gameObject:getComponent('Avatar')
  self[part] = self[part] + amount
  avatar:addReward(reward)
  events:add('reward_component', 'dict',
             'player', avatar:getIndex(), 'component', part, 'value', amount)
end

function NormativeRewardTracker:addAlpha(amount)
  self:_book('alpha', amount, self._config.alphaInReward and amount or 0)
end

function NormativeRewardTracker:addBeta(amount)
  self:_book('beta', amount, -amount)
end

function NormativeRewardTracker:addC(amount)
  self:_book('c', amount, -amount)
end

-- The `sanction` event announces a penalty, so there is no event here.
function NormativeRewardTracker:addPenalty(amount)
  self.penalty = self.penalty + amount
  self.gameObject:getComponent('Avatar'):addReward(-amount)
end

function NormativeRewardTracker:noteHit()
  self.hit = true
end

return NormativeRewardTracker
