-- Scene component: plays a frame. Players move, cooldowns tick, and then players harvest.

local class = require 'common.class'
local random = require 'system.random'
local component = require 'meltingpot.lua.modules.component'
local Pawn = require 'boards.pawn'

local Harvesters = class.Class(component.Component)

local STEPS = {{0, -1}, {0, 1}, {-1, 0}, {1, 0}}
local HARVEST = 5

function Harvesters:__init__()
  Harvesters.Base.__init__(self, {name = 'Harvesters'})
end

function Harvesters:postStart()
  self._commons = self.gameObject:getComponent('Commons')
  self.pawns, self.returns, self.conflicts = Pawn.all(self.gameObject.simulation), {}, 0
  self._triedAt = {}
  local last = self._commons.size - 1
  for index, pawn in ipairs(self.pawns) do
    pawn:place(random:uniformInt(0, last), random:uniformInt(0, last))
    self.returns[index] = 0
  end
end

function Harvesters:_serve(queue, frame)
  if #queue > 1 then
    -- One order for the whole grid, so that no seat is first when neighbours ruin each other.
    random:shuffleInPlace(queue)
  end
  for _, pawn in ipairs(queue) do
    local cell = self._commons:cell(pawn.x, pawn.y)
    if self._triedAt[cell] == frame then
      self.conflicts = self.conflicts + 1
    end
    self._triedAt[cell] = frame
    if self._commons:harvest(pawn) then
      pawn:pay(1)
      self.returns[pawn.index] = self.returns[pawn.index] + 1
    end
  end
end

function Harvesters:update()
  local commons, frame, queue = self._commons, self.gameObject.simulation:frame() + 1, {}
  local last = commons.size - 1
  for _, pawn in ipairs(self.pawns) do
    local action = pawn:action('act')
    local step = STEPS[action]
    if step then
      pawn:place(
        math.min(math.max(pawn.x + step[1], 0), last),
        math.min(math.max(pawn.y + step[2], 0), last))
    elseif action == HARVEST then
      queue[#queue + 1] = pawn
    end
  end
  commons:beginFrame(frame)
  self:_serve(queue, frame)
  commons:endFrame()
end

return Harvesters
