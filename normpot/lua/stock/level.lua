-- Runs one of Melting Pot's own levels on our engine.

local api_factory = require 'meltingpot.lua.modules.api_factory'
local base = require 'meltingpot.lua.modules.base_simulation'
local Simulation = require 'stock.simulation'

require 'stock.unnamed_state'
require 'stock.zap_cost'

local level = {}

--[[ Returns the `Simulation` and the default `settings` of the level in the module folder `name`.

Its init.lua registers its components, may subclass the base simulation, and ends by handing both
to the factory.
]]
function level.definition(name)
  package.preload.components = function() return require(name .. '.components') end
  base.BaseSimulation = Simulation
  api_factory.apiFactory = function(definition) return definition end
  return require(name .. '.init')
end

return level
