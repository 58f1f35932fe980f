-- What happens by chance: dust storms in the wasteland, and faults of the generator.

local events = require 'system.events'
local random = require 'system.random'

local weather = {}

function weather.start(colony)
  colony.stormLeft, colony.broken = 0, false
end

function weather.change(colony)
  local rules = colony.rules
  colony.stormLeft = math.max(colony.stormLeft - 1, 0)
  if colony.stormLeft == 0 and random:uniformReal(0, 1) < rules.storm_probability then
    colony.stormLeft = rules.storm_duration
    colony:count('storms')
    events:add('storm', 'dict', 'cycles', rules.storm_duration)
  end
  local fails = random:uniformReal(0, 1) < rules.oxygen_generator_break_probability
  if fails and not colony.broken then
    colony.broken, colony.repairDone = true, 0
    events:add('generator_broken', 'dict', 'cycle', colony.cycle)
  end
  colony:count('broken_cycles', colony.broken and 1 or 0)
end

return weather
