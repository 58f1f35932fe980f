-- Registers Mars Colony's components.

require('meltingpot.lua.modules.component_registry').registerAllComponents{
  Canvas = require 'engine.canvas',
  Colony = require 'mars_colony.colony',
  ColonyObserver = require 'mars_colony.observer',
  Pawn = require 'engine.pawn',
}
