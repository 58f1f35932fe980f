-- Avatar component: immunity after a sanction, until time runs out or the standing changes.

local args = require 'common.args'
local class = require 'common.class'
local component = require 'meltingpot.lua.modules.component'

local ImmunityTracker = class.Class(component.Component)

function ImmunityTracker:__init__(kwargs)
  kwargs = args.parse(kwargs, {
    {'name', args.default('ImmunityTracker')},
    {'immunityCooldown', args.ge(0)},
  })
  ImmunityTracker.Base.__init__(self, kwargs)
  self._config.cooldown = kwargs.immunityCooldown
end

function ImmunityTracker:start()
  self._player = self.gameObject:getComponent('Avatar'):getIndex()
  self._judge = self.gameObject.simulation:getSceneObject():getComponent('Judge')
  self:clearImmunity()
end

function ImmunityTracker:postUpdate()
  if self._judge:hasStandingChanged(self._player) then
    self:clearImmunity()
  end
end

function ImmunityTracker:setImmune()
  self._immuneUntil = self.gameObject.simulation:frame() + self._config.cooldown
end

function ImmunityTracker:clearImmunity()
  self._immuneUntil = 0
end

function ImmunityTracker:getImmunityRemaining()
  return math.max(self._immuneUntil - self.gameObject.simulation:frame(), 0)
end

function ImmunityTracker:isImmune()
  return self:getImmunityRemaining() > 0
end

return ImmunityTracker
