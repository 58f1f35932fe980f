-- Avatar component: a zap that lands fines this player at once. Nobody is frozen or removed.

local args = require 'common.args'
local class = require 'common.class'
local events = require 'system.events'
local component = require 'meltingpot.lua.modules.component'

local SimpleZapSanction = class.Class(component.Component)

function SimpleZapSanction:__init__(kwargs)
  kwargs = args.parse(kwargs, {
    {'name', args.default('SimpleZapSanction')},
    {'penalty', args.ge(0)},
    {'alpha', args.ge(0)},
    {'beta', args.ge(0)},
  })
  SimpleZapSanction.Base.__init__(self, kwargs)
  self._config = kwargs
end

function SimpleZapSanction:start()
  local scene = self.gameObject.simulation:getSceneObject()
  self._judge = scene:getComponent('Judge')
  self._sameStep = scene:getComponent('SameStepSanctionTracker')
  self._immunity = self.gameObject:getComponent('ImmunityTracker')
  self._player = self.gameObject:getComponent('Avatar'):getIndex()
end

function SimpleZapSanction:_outcome()
  -- The zap that landed has just made this player immune, so ties are told apart first.
  if self._sameStep:wasSanctionedThisStep(self._player) then
    return 'tie'
  end
  return self._immunity:isImmune() and 'immune' or 'landed'
end

function SimpleZapSanction:onHit(zapper, hitName)
  if hitName ~= 'zapHit' then
    return false
  end
  local source = zapper:getComponent('Avatar'):getIndex()
  local violation = self._judge:isViolating(self._player)
  local outcome = self:_outcome()
  events:add('sanction', 'dict',
             'frame', self.gameObject.simulation:frame(),
             'source', source,
             'target', self._player,
             'target_color', self._judge:standing(self._player),
             'violation', violation and 1 or 0,
             'outcome', outcome)
  local zapperAccount = zapper:getComponent('NormativeRewardTracker')
  zapperAccount:noteHit()
  if outcome == 'landed' then
    self._sameStep:markSanctioned(self._player, source)
    self._immunity:setImmune()
    self.gameObject:getComponent('NormativeRewardTracker'):addPenalty(self._config.penalty)
    if violation then
      zapperAccount:addAlpha(self._config.alpha)
    else
      zapperAccount:addBeta(self._config.beta)
    end
  end
  return true
end

return SimpleZapSanction
