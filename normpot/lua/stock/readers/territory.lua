local function readClaims(reader)
  local function whileHeld(name, read)
    reader:cells(name, 'Resource', function(own)
      return own.gameObject:getState():find('^claimed') and read(own) or 0
    end)
  end
  whileHeld('payee', function(own) return own._claimedByAvatarComponent:getIndex() end)
  whileHeld('paying', function(own) return own._rewardingStatus == 'active' and 1 or 0 end)
  whileHeld('held_for', function(own)
    return math.min(reader.age(own.gameObject), math.max(own._config.rewardDelay, 5))
  end)
end

local function readDraws(reader)
  local repaired, paid, asked = reader:outcome('repair'), reader:outcome('payout'), nil
  for _, resource in ipairs(reader:components('Resource')) do
    local object, update = resource.gameObject, resource.update
    resource.update = function()
      local health = resource._health
      update(resource)
      if resource._health > health then
        repaired(reader.cellOf(object), 1)
      end
    end
    -- A resource looks at its state just before it pays, which is how the payer is known.
    reader.before(object, 'getState', function() asked = object end)
  end
  for _, taste in ipairs(reader:components('Taste')) do
    reader.before(taste, 'addDefaultReward', function() paid(reader.cellOf(asked), 1) end)
  end
end

return function(reader)
  require('stock.readers.sanctions')(reader)
  readClaims(reader)
  readDraws(reader)
  reader:order('brush', 'hitBeam', 'directionHit')
  reader:order('claim', 'hitBeam', 'claimBeam')
  reader:cells('damage', 'Resource', function(own)
    return own._config.initialHealth - own._health
  end)
  reader:cells('damaged_for', 'Resource', function(own)
    local isDamaged = own._health < own._config.initialHealth
    return isDamaged and math.min(own._framesSinceZapped, own._config.delayTillSelfRepair) or 0
  end)
end
