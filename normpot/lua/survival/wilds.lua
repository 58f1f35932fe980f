--[[ Scene component: the state of the wilds, and the order of a tick.

`rules` are the parameters under their Python names, with `tile`, `act` and `sound` to name the
codes, and `cells` for the map. `bodies` has an entry for each player, living or dead.
]]

local class = require 'common.class'
local component = require 'meltingpot.lua.modules.component'
local properties = require 'common.properties'
local ambushes = require 'survival.ambushes'
local bodies = require 'survival.bodies'
local deeds = require 'survival.deeds'
local land = require 'survival.land'
local ledger = require 'survival.ledger'
local mobs = require 'survival.mobs'
local picture = require 'survival.picture'
local sounds = require 'survival.sounds'

local Wilds = class.Class(component.Component)

function Wilds:__init__(kwargs)
  Wilds.Base.__init__(self, {name = 'Wilds'})
  self.rules = kwargs
  -- With `new_maps`, Python writes each episode's map here.
  self._nextMap = {cells = '', checksum = 0}
  properties.addReadWrite('nextMap', self._nextMap)
end

function Wilds:_takeNextMap()
  local cells = {}
  for name in self._nextMap.cells:gmatch('%a+') do
    cells[#cells + 1] = name
  end
  if #cells > 0 then
    self.rules.cells, self.rules.checksum = cells, self._nextMap.checksum
  end
end

function Wilds:postStart()
  self.canvas, self.tick = self.gameObject:getComponent('Canvas'), 0
  self:_takeNextMap()
  for _, part in ipairs{land, mobs, bodies, sounds, ledger, picture} do
    part.start(self)
  end
  picture.paint(self)
end

function Wilds:update()
  self.tick = self.tick + 1
  ledger.open(self)
  deeds.perform(self)
  mobs.act(self)
  ambushes.act(self)
  land.regrow(self)
  land.changePoison(self)
  local anyAlive = bodies.live(self)
  ledger.close(self)
  picture.paint(self)
  if not anyAlive then
    self.gameObject.simulation:endEpisode()
  end
end

return Wilds
