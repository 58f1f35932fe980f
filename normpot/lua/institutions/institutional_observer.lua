-- Avatar component: the posted rule as a one-hot observation.

local args = require 'common.args'
local class = require 'common.class'
local component = require 'meltingpot.lua.modules.component'
local readout = require 'engine.readout'

local InstitutionalObserver = class.Class(component.Component)

function InstitutionalObserver:__init__(kwargs)
  kwargs = args.parse(kwargs, {
    {'name', args.default('InstitutionalObserver')},
  })
  InstitutionalObserver.Base.__init__(self, kwargs)
end

function InstitutionalObserver:addObservations(_, _, observations)
  local rule = self.gameObject.simulation:getSceneObject():getComponent('PermittedColorHolder')
  local name = self.gameObject:getComponent('Avatar'):getIndex() .. '.PERMITTED_COLOR'
  readout.add(observations, name, rule:getNumColors(), function(values)
    for color = 1, rule:getNumColors() do
      values[color] = color == rule:getPostedColorIndex() and 1 or 0
    end
  end)
end

return InstitutionalObserver
