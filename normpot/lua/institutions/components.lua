--[[ Registers the components of an institution: a posted rule, sanctions and their accounts.

They know nothing of the world that they govern. The world puts one component named `Judge` on its
scene, with three methods that take a player's index:

  isViolating(player)         whether the player breaks the rule now
  hasStandingChanged(player)  whether this frame changed what the player is judged by
  standing(player)            that standing as a number, for the `sanction` event
]]

require('meltingpot.lua.modules.component_registry').registerAllComponents{
  -- On the scene.
  PermittedColorHolder = require 'institutions.permitted_color_holder',
  SameStepSanctionTracker = require 'institutions.same_step_sanction_tracker',
  ResidentObserver = require 'institutions.resident_observer',
  -- On each avatar.
  FirstZapper = require 'institutions.first_zapper',
  ImmunityTracker = require 'institutions.immunity_tracker',
  InstitutionalObserver = require 'institutions.institutional_observer',
  NormativeRewardTracker = require 'institutions.normative_reward_tracker',
  SimpleZapSanction = require 'institutions.simple_zap_sanction',
  ZapCostApplier = require 'institutions.zap_cost_applier',
  -- On an object of its own.
  Altar = require 'institutions.altar',
}
