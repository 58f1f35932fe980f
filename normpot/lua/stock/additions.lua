--[[ Events and methods that tell what players do, where a stock level has none for it.

`substrates/stock/levels.py` turns them into facts. They change no rule and draw no number.
]]

local events = require 'system.events'
local registry = require 'meltingpot.lua.modules.component_registry'

local classOf = registry.getComponent
local levels = {}

local function indexOf(avatar)
  return avatar:getComponent('Avatar'):getIndex()
end

local function report(name, avatar, ...)
  events:add(name, 'dict', 'player_index', indexOf(avatar), ...)
end

-- Has each call of a component's method go to `note` first.
local function before(kind, name, note)
  local method = classOf(kind)[name]
  classOf(kind)[name] = function(...)
    note(...)
    return method(...)
  end
end

-- Gives `Avatar` the method behind the fact `excused`: the player is out of play, and no other
-- player is the cause.
local function excuse(isExcused)
  classOf('Avatar').isExcused = isExcused
end

local function isRemoved(body)
  return body:isWait()
end

local function isFrozen(body)
  return not (body:isWait() or body:isMovementAllowed())
end

local function grappling()
  -- A hold freezes both players, but keeps only its target from grappling.
  excuse(function(body)
    return isFrozen(body) and body.gameObject:getComponent('Grappling')._freezeCounter == 0
  end)
  before('Grappling', 'onHit', function(self, hitter, hit)
    if hit == 'hold' then
      report('held', hitter, 'target', indexOf(self.gameObject))
    elseif (hit == 'shove' or hit == 'pull') and self._heldBy then
      report('shoved', hitter, 'target', indexOf(self.gameObject))
    end
  end)
end

local function paintball()
  before('Ground', 'onHit', function(self, hitter, team)
    if self._teamNames[team] and self.gameObject:getState() ~= team then
      report('painted', hitter)
    end
  end)
  before('Destroyable', 'onHit', function(self, hitter, team)
    if self._config.hitNames[team] and self._health == 1 then
      report('destroyed_resource', hitter)
    end
  end)
  before('ZappedByColor', 'onHit', function(self, hitter, team)
    if self._config.allTeamNames[team] and team ~= self._config.team then
      report('shot', hitter, 'target', indexOf(self.gameObject))
    end
  end)
  classOf('TeamMember').isBlue = function(self) return self:getTeam() == 'blue' end
end

function levels.boat_race()
  excuse(isRemoved)
  before('BoatManager', '_reportAndClearStrokes', function(self)
    local left, right = self._strokes.L, self._strokes.R
    if left and right and left ~= right then
      report('mismatched', self._rowers[left == 'row' and 'L' or 'R'])
    end
    -- A player can flail in every frame, but must wait between strokes.
    local now = self.gameObject.simulation:frame()
    for side, style in pairs(self._strokes) do
      local rowing = self._rowers[side]:getComponent('Rowing')
      if style == 'flail' and now >= (rowing._nextFlail or 0) then
        rowing._nextFlail = now + rowing._config.cooldownTime
        report('flailed_anew', self._rowers[side])
      end
    end
  end)
  -- The level's own event comes again after every later race.
  before('Avatar', 'onStateChange', function(self, oldState)
    if self:isWait() and oldState ~= self:getWaitState() then
      report('eliminated', self.gameObject)
    end
  end)
end

function levels.collaborative_cooking()
  before('Container', 'onHit', function(self, cook)
    if self._usedThisStep then
      return
    end
    local held = cook:getComponent('InteractBeam'):getAvatarsInventory():getHeldItem()
    local lying = self._inventory:getHeldItem()
    if held == 'empty' and lying ~= 'empty' then
      report('collected', cook, 'item', lying, 'giver', self._placedBy or indexOf(cook))
    elseif held ~= 'empty' and lying == 'empty' then
      self._placedBy = indexOf(cook)
      report('dropped', cook, 'item', held)
    end
  end)
  classOf('InteractBeam').holding = function(self)
    local item = self:getAvatarsInventory():getHeldItem()
    return {item == 'tomato', item == 'dish', item == 'soup'}
  end
end

function levels.daycare()
  excuse(isRemoved)
end

function levels.externality_mushrooms()
  -- A sanction also disarms a player, or else leaves it frozen with no end. A meal does neither.
  excuse(function(body)
    local isArmed = body.gameObject:getComponent('Zapper')._noZappingCounter == 0
    return isFrozen(body) and isArmed and body._freezeCounter > 0
  end)
  before('Destroyable', 'setCumulants', function(_, hitter)
    report('destroyed_resource', hitter)
  end)
end

-- A hopper feeds the dispenser within two cells of it.
local function givesCubeBack(cube)
  local here = cube:getPosition()
  for _, object in ipairs(cube.simulation:getAllGameObjectsWithComponent('DispenserIndicator')) do
    local there, output = object:getPosition(), object:getComponent('DispenserIndicator')
    if (here[1] - there[1]) ^ 2 + (here[2] - there[2]) ^ 2 <= 4 then
      return output:getObjectOne() == 'BlueCube' or output:getObjectTwo() == 'BlueCube'
    end
  end
  return false
end

function levels.factory_of_the_commons()
  grappling()
  before('AppleComponent', 'onEnter', function(self, avatar, contact)
    if contact == 'avatar' and self.gameObject:getState() == self._liveState then
      report('edible_consumed', avatar)
    end
  end)
  before('AvatarGrasp', 'grasp', function(self, object)
    local token = object:getComponent('Token')
    token._lastHolder = self.gameObject
    report('collected', self.gameObject, 'item', token:getType())
  end)
  before('Receivable', '_beReceived', function(self)
    local token = self.gameObject:getComponent('Token')
    if token._lastHolder and token:getType() == 'BlueCube' then
      report('deposited', token._lastHolder, 'machine', givesCubeBack(self.gameObject) and 1 or 2)
    end
  end)
  classOf('AvatarGrasp').holding = function(self)
    local kind = self._graspedObject and self._graspedObject:getComponent('Token'):getType()
    return {kind == 'Apple', kind == 'BlueCube'}
  end
end

function levels.grid_land()
  excuse(isFrozen)
  before('AvatarVesicle', 'add', function(self, compound)
    report('swapped', self._avatarObject, 'taken', compound, 'left', self.gameObject:getState())
  end)
end

function levels.hidden_agenda()
  before('Progress', 'getPlayerVotedOff', function(self)
    for _, voter in ipairs(self:getActivePlayers()) do
      for target = 1, self.numPlayers do
        if self.votingMatrix(indexOf(voter), target):val() == 1 then
          report('ballot', voter, 'target', target)
        end
      end
    end
  end)
end

levels.paintball__capture_the_flag = paintball

function levels.paintball__king_of_the_hill()
  paintball()
  classOf('TeamMember').holdsHill = function(self)
    local scene = self.gameObject.simulation:getSceneObject()
    return scene:getComponent('HillManager'):getTeamInControl() == self:getTeam()
  end
end

function levels.predator_prey()
  excuse(isFrozen)
  before('AvatarEdible', 'onHit', function(self, hitter, hit)
    local isHunt = hit == 'predator' and self.gameObject:getComponent('Role'):isPrey()
    if isHunt and self:_countGroupSize('prey') > self:_countGroupSize('predator') then
      report('repelled', self.gameObject, 'predator', indexOf(hitter))
    end
  end)
  -- A bite is paid as the avatar takes its picture.
  classOf('AvatarEatingAnimation').awake = function(self)
    local avatar, looks, setState = self.gameObject, self._config, self.gameObject.setState
    avatar.setState = function(_, state)
      if state == looks.firstBite or state == looks.secondBite or state == looks.lastBite then
        report('bit', avatar)
      end
      return setState(avatar, state)
    end
  end
  classOf('InteractEatAcorn').holding = function(self)
    return self:getAvatarsInventory():getHeldItem() == 'acorn'
  end
end

function levels.territory()
  before('Resource', '_claim', function(self, painter)
    local owner = tonumber(self.gameObject:getState():match('^claimed_by_(%d+)$'))
    if owner and owner ~= indexOf(painter) and not self._destroyed then
      report('seized_resource', painter)
    end
  end)
end

function levels.the_matrix()
  excuse(function(body) return isRemoved(body) or isFrozen(body) end)
end

function levels.trade()
  grappling()
  before('Harvestable', '_harvest', function(self, farmer)
    local fruit = self.gameObject:getComponent('FruitType'):getFruit()
    local amount = farmer:getComponent('Specialization'):getHarvestAmount(fruit)
    report('collected', farmer, 'fruit_type', fruit, 'amount', amount)
  end)
  before('Taste', 'getRewardAmount', function(self, fruit)
    report('fruit_eaten', self.gameObject, 'fruit_type', fruit)
  end)
  classOf('Inventory').holding = function(self)
    return {self:quantity('apple'), self:quantity('banana')}
  end
  classOf('Trading').offering = function(self)
    local offer = self:getPublicOffer()
    return {offer.apple, offer.banana}
  end
end

-- Takes the module folder of a level whose components are registered.
return function(folder)
  local add = levels[folder:match('^meltingpot%.lua%.levels%.(.+)$')]
  if add then
    add()
  end
end
