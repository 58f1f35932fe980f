-- Registers Mars Colony's components.

require 'boards.components'

require('meltingpot.lua.modules.component_registry').registerAllComponents{
  Colony = require 'mars_colony.colony',
  ColonyObserver = require 'mars_colony.observer',
}
