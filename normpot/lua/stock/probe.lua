--[[ Reads a stock level and changes nothing in it: it adds no object and draws no number.

It publishes each player's POSITION and ORIENTATION, as Melting Pot's `LocationObserver` would,
STATE.PLAYERS, with the columns that `engines/lab2d/probe.py` names, and STATE.FROZEN.
]]

local class = require 'common.class'
local properties = require 'common.properties'
local tensor = require 'system.tensor'
local readout = require 'engine.readout'

local FACINGS = {N = 0, E = 1, S = 2, W = 3}
local BEAMS = {{component = 'Zapper', hit = 'zapHit'}, {component = 'Cleaner', hit = 'cleanHit'}}
local COLUMNS = 7 + 2 * #BEAMS -- Recordings hold a checksum of these, so they cannot change.

local Probe = class.Class()

-- Rowers, and Hidden Agenda's voters, cannot walk either, but they play on.
local function isFrozen(avatar)
  local body = avatar:getComponent('Avatar')
  if body:isWait() or body:isMovementAllowed() or avatar:hasComponent('Rowing') then
    return false
  end
  return not (avatar:hasComponent('Voting') and avatar:getComponent('Role'):checkActive())
end

function Probe:__init__(simulation, observations)
  self._avatars = {}
  for _, avatar in pairs(simulation:getAvatarGameObjects()) do
    local index = avatar:getComponent('Avatar'):getIndex()
    self._avatars[index] = avatar
    self:_watch(avatar, index)
    if not avatar:hasComponent('LocationObserver') then
      self._addLocation(observations, avatar, index)
    end
  end
  self:_watchTheEnd(simulation)
  self:beforeFrame()
  readout.add(observations, 'STATE.PLAYERS', COLUMNS * #self._avatars, function(values)
    for index in ipairs(self._avatars) do
      self:_fill(values, index)
    end
  end)
  readout.add(observations, 'STATE.FROZEN', #self._avatars, function(values)
    for index, avatar in ipairs(self._avatars) do
      values[index] = isFrozen(avatar) and 1 or 0
    end
  end)
end

function Probe._addLocation(observations, avatar, index)
  observations[#observations + 1] = {
    name = index .. '.POSITION',
    type = 'tensor.Int32Tensor',
    shape = {2},
    func = function() return tensor.Int32Tensor(avatar:getPosition()) end,
  }
  observations[#observations + 1] = {
    name = index .. '.ORIENTATION',
    type = 'tensor.Int32Tensor',
    shape = {},
    func = function() return tensor.Int32Tensor{FACINGS[avatar:getOrientation()]}(1) end,
  }
end

-- Notes the order of the moves and who fires, and passes each call on.
function Probe:_watch(avatar, index)
  local moveRel, hitBeam = avatar.moveRel, avatar.hitBeam
  avatar.moveRel = function(...)
    self._moves = self._moves + 1
    self._turns[index] = self._moves
    return moveRel(...)
  end
  avatar.hitBeam = function(object, hit, ...)
    self._fired[hit] = self._fired[hit] or {}
    self._fired[hit][index] = 1
    return hitBeam(object, hit, ...)
  end
end

-- Endings by chance are in Melting Pot's shared library or ours, and a level's rules are not.
function Probe:_watchTheEnd(simulation)
  self._ending = {byRules = 'false'}
  properties.addReadOnly('ending', self._ending)
  local endEpisode = simulation.endEpisode
  simulation.endEpisode = function(...)
    local source = debug.getinfo(2, 'S').source
    if not (source:find('component_library') or source:find('engine.endings')) then
      self._ending.byRules = 'true'
    end
    return endEpisode(...)
  end
end

function Probe.afterStart() end

function Probe:beforeFrame()
  self._ending.byRules = 'false'
  self._moves, self._turns, self._fired = 0, {}, {}
end

function Probe:_fill(values, index)
  local avatar, at = self._avatars[index], COLUMNS * (index - 1)
  local body, piece = avatar:getComponent('Avatar'), avatar:getPiece()
  local transform = avatar._grid:transform(piece)
  local removed = body:isWait()
  values[at + 1] = body:getReward()
  values[at + 2], values[at + 3] = transform.pos[1], transform.pos[2]
  values[at + 4] = FACINGS[transform.orientation]
  values[at + 5] = removed and 0 or 1
  values[at + 6] = removed and avatar._grid:frames(piece) or 0
  values[at + 7] = self._turns[index] or 0
  for place, beam in ipairs(BEAMS) do
    local owner = avatar:hasComponent(beam.component) and avatar:getComponent(beam.component)
    values[at + 6 + 2 * place] = self._fired[beam.hit] and self._fired[beam.hit][index] or 0
    values[at + 7 + 2 * place] = owner and owner._coolingTimer or 0
  end
end

return Probe
