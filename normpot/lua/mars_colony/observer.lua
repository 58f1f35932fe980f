--[[ Scene component: publishes what colonists know, the true roster, and the colony's totals.

`substrates/mars_colony/environment.py` names the columns.
]]

local class = require 'common.class'
local component = require 'meltingpot.lua.modules.component'
local readout = require 'engine.readout'
local post = require 'mars_colony.post'

local Observer = class.Class(component.Component)

local COLUMNS = 22
local NOBODY = {identity = 0, presented = 0}
local NO_MESSAGE = {sender = NOBODY, conversation = 0, cycles = 0}

function Observer:__init__()
  Observer.Base.__init__(self, {name = 'ColonyObserver'})
end

local function writeKnowledge(values, at, colony, own, unwarned)
  local partner, message = own.partner or NOBODY, own.inbox or NO_MESSAGE
  values[at + 2], values[at + 3], values[at + 4] = own.identity, own.role, own.age
  values[at + 5], values[at + 6], values[at + 7] = own.raw, own.happiness, own.finished
  values[at + 8], values[at + 9] = own.x, own.y
  values[at + 10], values[at + 11], values[at + 12] = own.oxygen, own.energy, own.health
  values[at + 13], values[at + 14] = partner.identity, partner.presented
  values[at + 15], values[at + 16] = message.conversation, message.sender.identity
  values[at + 17] = message.cycles
  values[at + 18], values[at + 19] = colony.broken and 1 or 0, #colony.queue
  values[at + 20] = own.role == colony.rules.role.commander and unwarned or 0
  values[at + 21], values[at + 22] = own.accepted, own.rejected
end

function Observer:addObservations(_, _, observations)
  local colony = self.gameObject:getComponent('Colony')
  local rules, players = colony.rules, self.gameObject.simulation:getNumPlayers()
  readout.add(observations, 'STATE.PLAYERS', players * COLUMNS, function(values)
    local unwarned = #post.unwarned(colony)
    for index, slot in ipairs(colony.slots) do
      local at = (index - 1) * COLUMNS
      values[at + 1] = slot.pawn:reward()
      if slot.identity > 0 then
        writeKnowledge(values, at, colony, slot, unwarned)
      else
        for column = 2, COLUMNS do
          values[at + column] = 0
        end
      end
    end
  end)
  readout.add(observations, 'STATE.ROSTER', players * #rules.traits, function(values)
    for index, slot in ipairs(colony.slots) do
      for column, name in ipairs(rules.traits) do
        values[(index - 1) * #rules.traits + column] = slot[name] or 0
      end
    end
  end)
  readout.add(observations, 'STATE.TOTALS', #rules.totals, function(values)
    colony.totals.cycles = colony.cycle
    for column, name in ipairs(rules.totals) do
      values[column] = colony.totals[name]
    end
  end)
  readout.add(observations, 'STATE.QUEUE', players, function(values)
    for place = 1, players do
      values[place] = (colony.queue[place] or NOBODY).identity
    end
  end)
end

return Observer
