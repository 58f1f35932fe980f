-- Registers Grid Trust's components.

require('meltingpot.lua.modules.component_registry').registerAllComponents{
  Canvas = require 'engine.canvas',
  Commons = require 'grid_trust.commons',
  CommonsObserver = require 'grid_trust.observer',
  Harvesters = require 'grid_trust.harvesters',
  Pawn = require 'engine.pawn',
}
