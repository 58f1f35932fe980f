-- A player earns 1 for reaching the last cell. The episode ends when all have.

local class = require 'common.class'
local events = require 'system.events'
local component = require 'meltingpot.lua.modules.component'
local registry = require 'meltingpot.lua.modules.component_registry'
local readout = require 'engine.readout'
local Pawn = require 'boards.pawn'
require 'boards.components'

local Corridor = class.Class(component.Component)

function Corridor:__init__(kwargs)
  Corridor.Base.__init__(self, {name = 'Corridor'})
  self._last = kwargs.length - 1
end

function Corridor:postStart()
  self._pawns = Pawn.all(self.gameObject.simulation)
  for _, pawn in ipairs(self._pawns) do
    pawn:place(0, 0)
  end
end

function Corridor:update()
  local arrived = 0
  for index, pawn in ipairs(self._pawns) do
    if pawn:action('walk') == 1 and pawn.x < self._last then
      pawn:place(pawn.x + 1, 0)
      if pawn.x == self._last then
        pawn:pay(1)
        events:add('arrival', 'dict', 'walker', index)
      end
    end
    arrived = arrived + (pawn.x == self._last and 1 or 0)
  end
  if arrived == #self._pawns then
    self.gameObject.simulation:endEpisode()
  end
end

-- A row for each player: its reward, and then the definition's columns.
function Corridor:addObservations(_, _, observations)
  local size = 3 * self.gameObject.simulation:getNumPlayers()
  readout.add(observations, 'STATE.PLAYERS', size, function(values)
    for index, pawn in ipairs(self._pawns) do
      local at = 3 * (index - 1)
      values[at + 1], values[at + 2], values[at + 3] = pawn:reward(), pawn.x, pawn.y
    end
  end)
end

registry.registerAllComponents{Corridor = Corridor}
