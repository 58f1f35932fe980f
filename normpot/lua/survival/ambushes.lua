--[[ Ambushes: something unseen hisses from a cell beside a player, and strikes the player's cell in
the next tick, as a mob does. It cannot be shoved.
]]

local random = require('engine.streams').named('ambushes')
local land = require 'survival.land'
local mobs = require 'survival.mobs'
local sounds = require 'survival.sounds'

local ambushes = {}

function ambushes.act(wilds)
  local chance = wilds.rules.ambush_probability
  for _, body in ipairs(wilds.bodies) do
    if body.ambushedAt then
      mobs.strike(wilds, body.ambushedAt)
      body.ambushedAt = nil
    elseif body.alive and chance > 0 and random:uniformReal(0, 1) < chance then
      local step = land.STEPS[random:uniformInt(1, #land.STEPS)]
      body.ambushedAt = {x = body.x, y = body.y}
      sounds.make(wilds, wilds.rules.sound.hiss, {x = body.x + step[1], y = body.y + step[2]}, 0, 0)
    end
  end
end

return ambushes
