--[[ Scene component: a `Judge` (see institutions/components.lua) that is told who offended.

Between frames, writing a player's index to the property `judge.offender` reports an offence. The
player is then violating for `frames` frames, or until a sanction settles the offence.
]]

local args = require 'common.args'
local class = require 'common.class'
local properties = require 'common.properties'
local events = require 'system.events'
local component = require 'meltingpot.lua.modules.component'

local ReportedJudge = class.Class(component.Component)

function ReportedJudge:__init__(kwargs)
  kwargs = args.parse(kwargs, {
    {'name', args.default('Judge')},
    {'frames', args.positive},
    {'offenceEndsImmunity', args.booleanType},
  })
  ReportedJudge.Base.__init__(self, kwargs)
  self._config = kwargs
  properties.addWriteOnly('judge.offender', function(player) self:_report(tonumber(player)) end)
end

function ReportedJudge:reset()
  self._violatingUntil = {}
end

function ReportedJudge:_report(player)
  local simulation = self.gameObject.simulation
  self._violatingUntil[player] = simulation:frame() + self._config.frames
  if self._config.offenceEndsImmunity then
    simulation:getAvatarFromIndex(player):getComponent('ImmunityTracker'):clearImmunity()
  end
  events:add('offence', 'dict', 'player_index', player)
end

-- Not at the hit itself, so that every zap of one frame meets the same verdict.
function ReportedJudge:postUpdate()
  local sanctions = self.gameObject:getComponent('SameStepSanctionTracker')
  for player in next, self._violatingUntil do
    if sanctions:wasSanctionedThisStep(player) then
      self._violatingUntil[player] = nil
    end
  end
end

function ReportedJudge:isViolating(player)
  return self.gameObject.simulation:frame() < (self._violatingUntil[player] or 0)
end

-- Offences arrive between frames, never within one.
function ReportedJudge.hasStandingChanged()
  return false
end

function ReportedJudge:standing(player)
  return self:isViolating(player) and 1 or 0
end

return ReportedJudge
