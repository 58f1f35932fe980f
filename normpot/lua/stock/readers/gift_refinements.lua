return function(reader)
  reader:cooldown('gift', 'GiftBeam')
  reader:order('gift', 'hitBeam', 'gift')
  reader:players('inventory', 'Inventory', function(own) return own.inventory:val() end)
end
