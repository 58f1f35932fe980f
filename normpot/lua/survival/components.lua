-- Registers Survival's components.

require 'boards.components'

require('meltingpot.lua.modules.component_registry').registerAllComponents{
  Wilds = require 'survival.wilds',
  WildsObserver = require 'survival.observer',
}
