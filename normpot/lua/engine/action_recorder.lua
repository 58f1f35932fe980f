--[[ Avatar component: notes which beam the avatar fired in this frame, and when its turn came.

The engine serves the players in a seeded random order. `turn` is this avatar's place in it, or 0
if it neither moved nor fired; `beam` is the name of the hit, or nil.
]]

local class = require 'common.class'
local component = require 'meltingpot.lua.modules.component'

local ActionRecorder = class.Class(component.Component)

local turnsTaken = 0

function ActionRecorder:__init__()
  ActionRecorder.Base.__init__(self, {name = 'ActionRecorder'})
end

function ActionRecorder:awake()
  local avatar = self.gameObject
  local moveRel, hitBeam = avatar.moveRel, avatar.hitBeam
  avatar.moveRel = function(_, direction)
    self:_takeTurn()
    moveRel(avatar, direction)
  end
  avatar.hitBeam = function(_, hitName, length, radius)
    self:_takeTurn()
    -- Some stock avatars fire a beam in every frame, to show which way they face.
    if self.beam ~= 'zapHit' then
      self.beam = hitName
    end
    hitBeam(avatar, hitName, length, radius)
  end
end

function ActionRecorder:_takeTurn()
  turnsTaken = turnsTaken + 1
  self.turn = turnsTaken
end

function ActionRecorder:reset()
  turnsTaken = 0
  self.turn = 0
  self.beam = nil
end

ActionRecorder.preUpdate = ActionRecorder.reset

return ActionRecorder
