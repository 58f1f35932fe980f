--[[ Scene component: the part of the players' state that belongs to Harvest, as STATE.HARVEST.

It holds the episode's order of planting beams, then one row for each player with the columns in
the order of `_writeRow`.
]]

local class = require 'common.class'
local component = require 'meltingpot.lua.modules.component'
local readout = require 'engine.readout'
local SeededColorZapper = require 'normative_harvest.seeded_color_zapper'

local HarvestObserver = class.Class(component.Component)

local NUM_COLORS = 3
local COLUMNS = 6 + NUM_COLORS
local BEAM_COLOR = {fire_1 = 1, fire_2 = 2, fire_3 = 3}

function HarvestObserver:__init__()
  HarvestObserver.Base.__init__(self, {name = 'HarvestObserver'})
end

function HarvestObserver:postStart()
  local simulation = self.gameObject.simulation
  self._players = {}
  for index = 1, simulation:getNumPlayers() do
    local object = simulation:getAvatarFromIndex(index)
    self._players[index] = {
      piece = object:getPiece(),
      avatar = object:getComponent('Avatar'),
      body = object:getComponent('ColorZapper'),
      actions = object:getComponent('ActionRecorder'),
      bites = 0,
      onLeftovers = false,
    }
  end
end

-- A player who stays on a berry that it has eaten does not eat it when it ripens again.
function HarvestObserver:_standsOnLeftovers(player)
  local grid = self.gameObject._grid
  local piece = grid:queryPosition('lowerPhysical', grid:position(player.piece))
  local berry = piece and self.gameObject.simulation:getGameObjectFromPiece(piece)
  return berry and berry:getComponent('Edible')._variables.triggered
end

function HarvestObserver:_writeRow(values, index, player, eatenSoFar)
  local row = NUM_COLORS + (index - 1) * COLUMNS
  values[row + 1] = player.body.colorId
  values[row + 2] = player.body._coolingTimer
  values[row + 3] = BEAM_COLOR[player.actions.beam] or 0
  values[row + 5] = player.actions.turn
  values[row + 6] = player.avatar:isMovementAllowed() and 0 or 1
  local bites = 0
  for color = 1, NUM_COLORS do
    values[row + 6 + color] = eatenSoFar[color][index]
    bites = bites + eatenSoFar[color][index]
  end
  -- Asking the grid is slow, and only a bite can start it.
  if player.onLeftovers or bites > player.bites then
    player.onLeftovers, player.bites = self:_standsOnLeftovers(player), bites
  end
  values[row + 4] = player.onLeftovers and 1 or 0
end

function HarvestObserver:addObservations(_, _, observations)
  local size = NUM_COLORS + self.gameObject.simulation:getNumPlayers() * COLUMNS
  local tracker = self.gameObject:getComponent('GlobalBerryTracker')
  readout.add(observations, 'STATE.HARVEST', size, function(values)
    for place, color in ipairs(SeededColorZapper.beamOrder()) do
      values[color] = place - 1
    end
    local eatenSoFar = tracker.eatingTypesByPlayerMatrix:val()
    for index, player in ipairs(self._players) do
      self:_writeRow(values, index, player, eatenSoFar)
    end
  end)
end

return HarvestObserver
