-- Avatar component: the posted rule as the one-hot observation PERMITTED_COLOR.

local class = require 'common.class'
local component = require 'meltingpot.lua.modules.component'
local readout = require 'engine.readout'

local InstitutionalObserver = class.Class(component.Component)

function InstitutionalObserver:__init__()
  InstitutionalObserver.Base.__init__(self, {name = 'InstitutionalObserver'})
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
