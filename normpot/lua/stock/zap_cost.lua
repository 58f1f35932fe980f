-- Gives Melting Pot's `Zapper` the argument `costOfZapping`, which each shot takes from the reward.

local Zapper = require('meltingpot.lua.modules.avatar_library').Zapper

local init = Zapper.__init__

function Zapper:__init__(kwargs)
  self._costOfZapping = rawget(kwargs, 'costOfZapping')
  kwargs.costOfZapping = nil
  init(self, kwargs)
end

function Zapper:awake()
  local avatar, cost = self.gameObject, self._costOfZapping
  if not cost then
    return
  end
  local hitBeam = avatar.hitBeam
  avatar.hitBeam = function(_, hit, ...)
    if hit == 'zapHit' then
      avatar:getComponent('Avatar'):addReward(-cost)
    end
    return hitBeam(avatar, hit, ...)
  end
end
