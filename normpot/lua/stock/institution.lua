-- Registers what an institution adds to a stock level.

require 'institutions.components'

require('meltingpot.lua.modules.component_registry').registerAllComponents{
  ActionRecorder = require 'engine.action_recorder',
  Census = require 'stock.census',
  ReportedJudge = require 'stock.reported_judge',
}
