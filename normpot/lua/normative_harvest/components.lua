-- Registers Normative Harvest's components: Allelopathic Harvest's, an institution's and its own.

local class = require 'common.class'
local stock = require 'meltingpot.lua.levels.allelopathic_harvest.components'
local berries = require 'normative_harvest.berries'

require 'institutions.components'

-- Stock components look this one up, but its own update costs players³ for an unread matrix.
local IdleZapTracker = class.Class(stock.GlobalZapTracker)
IdleZapTracker.preUpdate = false

require('meltingpot.lua.modules.component_registry').registerAllComponents{
  ActionRecorder = require 'engine.action_recorder',
  ColorJudge = require 'normative_harvest.color_judge',
  Field = require 'normative_harvest.field',
  HarvestObserver = require 'normative_harvest.harvest_observer',
  IdleZapTracker = IdleZapTracker,
  PassiveColoring = berries.PassiveColoring,
  PassiveRegrowth = berries.PassiveRegrowth,
  SeededColorZapper = require 'normative_harvest.seeded_color_zapper',
}
