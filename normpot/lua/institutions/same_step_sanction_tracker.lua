-- Scene component: who sanctioned whom in this frame, so that nobody is fined twice in one.

local class = require 'common.class'
local component = require 'meltingpot.lua.modules.component'

local SameStepSanctionTracker = class.Class(component.Component)

function SameStepSanctionTracker:__init__()
  SameStepSanctionTracker.Base.__init__(self, {name = 'SameStepSanctionTracker'})
end

function SameStepSanctionTracker:reset()
  self._sourceByTarget = {}
end

SameStepSanctionTracker.preUpdate = SameStepSanctionTracker.reset

function SameStepSanctionTracker:markSanctioned(target, source)
  self._sourceByTarget[target] = source
end

function SameStepSanctionTracker:wasSanctionedThisStep(target)
  return self._sourceByTarget[target] ~= nil
end

-- The player whose zap landed on `target` in this frame, or 0.
function SameStepSanctionTracker:sanctionedBy(target)
  return self._sourceByTarget[target] or 0
end

return SameStepSanctionTracker
