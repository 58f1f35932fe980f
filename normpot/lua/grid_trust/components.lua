-- Registers Grid Trust's components.

require 'boards.components'

require('meltingpot.lua.modules.component_registry').registerAllComponents{
  Commons = require 'grid_trust.commons',
  CommonsObserver = require 'grid_trust.observer',
  Harvesters = require 'grid_trust.harvesters',
}
