--[[ Scene component: the colony's state, and the order of a cycle.

`rules` are the parameters under their Python names, with `role`, `body`, `speech` and `place` to
name the codes. `slots` has an entry for each avatar; its `identity` is 0 while nobody is in it.
`living` lists the others.
]]

local class = require 'common.class'
local component = require 'meltingpot.lua.modules.component'
local Pawn = require 'boards.pawn'
local facilities = require 'mars_colony.facilities'
local lifeSupport = require 'mars_colony.life_support'
local post = require 'mars_colony.post'
local roster = require 'mars_colony.roster'
local terrain = require 'mars_colony.terrain'
local trade = require 'mars_colony.trade'
local weather = require 'mars_colony.weather'

local Colony = class.Class(component.Component)

function Colony:__init__(kwargs)
  Colony.Base.__init__(self, {name = 'Colony'})
  self.rules = kwargs
end

function Colony:count(name, amount)
  self.totals[name] = self.totals[name] + (amount or 1)
end

function Colony:postStart()
  self.canvas = self.gameObject:getComponent('Canvas')
  self.cycle, self.totals, self.slots = 0, {}, {}
  for _, name in ipairs(self.rules.totals) do
    self.totals[name] = 0
  end
  for index, pawn in ipairs(Pawn.all(self.gameObject.simulation)) do
    self.slots[index] = {pawn = pawn, identity = 0}
  end
  for _, part in ipairs{terrain, weather, facilities, post, trade, roster} do
    part.start(self)
  end
  trade.pair(self)
  terrain.paint(self)
end

function Colony:update()
  self.cycle = self.cycle + 1
  for _, colonist in ipairs(self.living) do
    colonist.body, colonist.effort, colonist.finished = colonist.pawn:action('body'), 'rest', 0
    colonist.traded = false
  end
  trade.settle(self)
  post.deliver(self)
  for _, colonist in ipairs(self.living) do
    terrain.move(self, colonist)
  end
  facilities.serve(self)
  weather.change(self)
  for _, colonist in ipairs(self.living) do
    lifeSupport.drain(self, colonist)
  end
  roster.turnOver(self)
  facilities.tidyQueue(self)
  trade.pair(self)
  terrain.paint(self)
end

return Colony
