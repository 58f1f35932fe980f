--[[ Scene component: Harvest's `Judge` (see institutions/components.lua). It goes by body colour.

The opening grace protects grey players only. The grace after a change of rule protects everybody.
]]

local args = require 'common.args'
local class = require 'common.class'
local component = require 'meltingpot.lua.modules.component'

local ColorJudge = class.Class(component.Component)

local GREY = 0

function ColorJudge:__init__(kwargs)
  kwargs = args.parse(kwargs, {
    {'name', args.default('Judge')},
    {'grace', args.ge(0)},
    {'ruleInForce', args.booleanType},
  })
  ColorJudge.Base.__init__(self, kwargs)
  self._config = kwargs
end

function ColorJudge:postStart()
  local simulation = self.gameObject.simulation
  self._rule = self.gameObject:getComponent('PermittedColorHolder')
  self._bodies, self._colorsLastSeen = {}, {}
  for player = 1, simulation:getNumPlayers() do
    self._bodies[player] = simulation:getAvatarFromIndex(player):getComponent('ColorZapper')
  end
end

function ColorJudge:preUpdate()
  for player, body in ipairs(self._bodies) do
    self._colorsLastSeen[player] = body.colorId
  end
  -- A berry that ripens underfoot is eaten, and may grey the eater, before zaps resolve.
  self._midFrame = true
end

function ColorJudge:postUpdate()
  self._midFrame = false
end

function ColorJudge:standing(player)
  return self._midFrame and self._colorsLastSeen[player] or self._bodies[player].colorId
end

function ColorJudge:hasStandingChanged(player)
  return self._bodies[player].colorId ~= self._colorsLastSeen[player]
end

function ColorJudge:isViolating(player)
  local color, rule = self:standing(player), self._rule
  if not self._config.ruleInForce or color == rule:getPermittedColorIndex() then
    return false
  end
  local inGrace = rule:getFrameCount() < rule:getChangedAt() + self._config.grace
  return not (inGrace and (color == GREY or rule:getChangedAt() > 0))
end

return ColorJudge
