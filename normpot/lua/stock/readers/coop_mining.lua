local function gold(ore)
  for _, one in ipairs(ore.gameObject:getComponents('Ore')) do
    if one._config.minNumMiners == 2 then
      return one
    end
  end
end

return function(reader)
  reader:cooldown('mine', 'MineBeam')
  local golds = {}
  for _, ore in ipairs(reader:components('Ore')) do
    golds[ore] = gold(ore)
  end
  reader:cells('miner', 'Ore', function(ore) return next(golds[ore]._miners) or 0 end)
  reader:cells('frames_left', 'Ore', function(ore)
    return math.max(golds[ore]._miningCountdown, 0)
  end)
end
