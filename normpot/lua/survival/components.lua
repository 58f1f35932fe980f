-- Registers Survival's components.

require('meltingpot.lua.modules.component_registry').registerAllComponents{
  Canvas = require 'engine.canvas',
  Pawn = require 'engine.pawn',
  Wilds = require 'survival.wilds',
  WildsObserver = require 'survival.observer',
}
