--[[ Melting Pot's berry components without their per-frame updates.

Those updates, one for each berry, are most of a stock frame's cost. Here a berry remembers the
frame of its last change and of its last hit instead, and `Field` draws which berries ripen.
]]

local class = require 'common.class'
local stock = require 'meltingpot.lua.levels.allelopathic_harvest.components'

local PassiveRegrowth = class.Class(stock.Regrowth)
PassiveRegrowth.update = false

function PassiveRegrowth:onStateChange()
  local simulation = self.gameObject.simulation
  self.ripensFrom = simulation:frame() + self._config.minimumTimeToRipen
  simulation:getSceneObject():getComponent('Field'):noteChange(self)
end

local PassiveColoring = class.Class(stock.Coloring)
PassiveColoring.update = false

function PassiveColoring:reset()
  self._lastHitAt = nil
end

function PassiveColoring:onHit(hitter, hitName)
  local frame = self.gameObject.simulation:frame()
  if frame ~= self._lastHitAt then
    self._lastHitAt = frame
    stock.Coloring.update(self)
  end
  return stock.Coloring.onHit(self, hitter, hitName)
end

return {PassiveRegrowth = PassiveRegrowth, PassiveColoring = PassiveColoring}
