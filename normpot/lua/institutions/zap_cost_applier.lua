-- Avatar component: every zap fired costs c, whether it hits or not.

local args = require 'common.args'
local class = require 'common.class'
local component = require 'meltingpot.lua.modules.component'

local ZapCostApplier = class.Class(component.Component)

function ZapCostApplier:__init__(kwargs)
  kwargs = args.parse(kwargs, {
    {'name', args.default('ZapCostApplier')},
    {'cost', args.ge(0)},
  })
  ZapCostApplier.Base.__init__(self, kwargs)
  self._config.cost = kwargs.cost
end

function ZapCostApplier:start()
  self._actions = self.gameObject:getComponent('ActionRecorder')
end

function ZapCostApplier:postUpdate()
  if self._actions.beam == 'zapHit' then
    self.gameObject:getComponent('NormativeRewardTracker'):addC(self._config.cost)
  end
end

return ZapCostApplier
