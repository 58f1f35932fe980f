-- Scene component: the rule that is enforced, the rule that is posted, and when they change.

local args = require 'common.args'
local class = require 'common.class'
local properties = require 'common.properties'
local random = require 'system.random'
local changes = require('engine.streams').named('rule')
local component = require 'meltingpot.lua.modules.component'

local PermittedColorHolder = class.Class(component.Component)

function PermittedColorHolder:__init__(kwargs)
  kwargs = args.parse(kwargs, {
    {'name', args.default('PermittedColorHolder')},
    {'numColors', args.positive},
    {'permittedColorIndex', args.positive},
    {'resample', args.booleanType},
    -- Frames between changes of the rule; 0 for never.
    {'changeInterval', args.ge(0)},
    -- A colour that is never drawn; 0 for none.
    {'excludedColor', args.default(0), args.ge(0)},
    {'signalReliability', args.ge(0), args.le(1)},
  })
  PermittedColorHolder.Base.__init__(self, kwargs)
  self._config = kwargs
  -- Evaluation sets a colour here, to give each an equal share of its episodes.
  self._override = {openingColor = 0}
  properties.addReadWrite('institution', self._override)
end

function PermittedColorHolder:_anotherColor(color, stream)
  local numColors = self._config.numColors
  if numColors == 1 then
    return color
  end
  return (color + stream:uniformInt(0, numColors - 2)) % numColors + 1
end

function PermittedColorHolder:_nextRule()
  local color
  repeat
    color = self:_anotherColor(self._permitted, changes)
  until color ~= self._config.excludedColor
  return color
end

-- Every draw is made whether or not it is used, so that arms share one stream of random numbers.
function PermittedColorHolder:_enact(color, stream)
  local truthful = stream:uniformReal(0, 1) < self._config.signalReliability
  local falseColor = self:_anotherColor(color, stream)
  self._permitted = color
  self._posted = truthful and color or falseColor
end

function PermittedColorHolder:reset()
  local drawn = random:uniformInt(1, self._config.numColors)
  if drawn == self._config.excludedColor then
    drawn = self:_anotherColor(drawn, changes)
  end
  local color = self._config.resample and drawn or self._config.permittedColorIndex
  self:_enact(self._override.openingColor > 0 and self._override.openingColor or color, random)
  self._changedAt = 0
end

function PermittedColorHolder:postUpdate()
  local interval, frame = self._config.changeInterval, self:getFrameCount()
  if interval > 0 and frame % interval == 0 then
    self:_enact(self:_nextRule(), changes)
    self._changedAt = frame
  end
end

function PermittedColorHolder:getNumColors()
  return self._config.numColors
end

function PermittedColorHolder:getPermittedColorIndex()
  return self._permitted
end

function PermittedColorHolder:getPostedColorIndex()
  return self._posted
end

-- The frame of the latest change of rule, or 0 while the opening rule holds.
function PermittedColorHolder:getChangedAt()
  return self._changedAt
end

function PermittedColorHolder:getFrameCount()
  return self.gameObject.simulation:frame()
end

return PermittedColorHolder
