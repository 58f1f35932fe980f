--[[ Scene component: the current frame's privileged state, for residents and metrics.

It is read after a frame is complete, so it is never stale. STATE.RULE holds the frame, the
enforced colour, the posted colour and the frame of the last change. STATE.PLAYERS holds one row
for each player, with the columns in the order of `_writeRow`.
]]

local class = require 'common.class'
local component = require 'meltingpot.lua.modules.component'
local readout = require 'engine.readout'

local ResidentObserver = class.Class(component.Component)

local FACING = {N = 0, E = 1, S = 2, W = 3}
local COLUMNS = 15

function ResidentObserver:__init__()
  ResidentObserver.Base.__init__(self, {name = 'ResidentObserver'})
end

function ResidentObserver:postStart()
  local simulation = self.gameObject.simulation
  self._judge = self.gameObject:getComponent('Judge')
  self._sameStep = self.gameObject:getComponent('SameStepSanctionTracker')
  self._players = {}
  for index = 1, simulation:getNumPlayers() do
    local object = simulation:getAvatarFromIndex(index)
    self._players[index] = {
      piece = object:getPiece(),
      avatar = object:getComponent('Avatar'),
      zapper = object:getComponent('Zapper'),
      actions = object:getComponent('ActionRecorder'),
      immunity = object:getComponent('ImmunityTracker'),
      account = object:getComponent('NormativeRewardTracker'),
    }
  end
end

function ResidentObserver:_writeRow(values, index, player)
  local grid, account = self.gameObject._grid, player.account
  local place = grid:transform(player.piece)
  local row = (index - 1) * COLUMNS
  values[row + 1] = place.pos[1]
  values[row + 2] = place.pos[2]
  values[row + 3] = FACING[place.orientation]
  values[row + 4] = grid:layer(player.piece) and 1 or 0
  values[row + 5] = player.zapper._coolingTimer
  values[row + 6] = self._judge:isViolating(index) and 1 or 0
  values[row + 7] = player.immunity:getImmunityRemaining()
  values[row + 8] = player.actions.beam == 'zapHit' and 1 or 0
  values[row + 9] = account.hit and 1 or 0
  values[row + 10] = self._sameStep:sanctionedBy(index)
  values[row + 11] = account.alpha
  values[row + 12] = account.beta
  values[row + 13] = account.c
  values[row + 14] = account.penalty
  values[row + 15] = player.avatar:getReward()
end

function ResidentObserver:addObservations(_, _, observations)
  local rule = self.gameObject:getComponent('PermittedColorHolder')
  readout.add(observations, 'STATE.RULE', 4, function(values)
    values[1] = rule:getFrameCount()
    values[2] = rule:getPermittedColorIndex()
    values[3] = rule:getPostedColorIndex()
    values[4] = rule:getChangedAt()
  end)
  local size = self.gameObject.simulation:getNumPlayers() * COLUMNS
  readout.add(observations, 'STATE.PLAYERS', size, function(values)
    for index, player in ipairs(self._players) do
      self:_writeRow(values, index, player)
    end
  end)
end

return ResidentObserver
