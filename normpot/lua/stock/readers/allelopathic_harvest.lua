return function(reader)
  require('stock.readers.sanctions')(reader)
  for color = 1, 3 do
    reader:cooldown('fire_' .. color, 'ColorZapper')
    reader:order('fire_' .. color, 'hitBeam', 'fire_' .. color)
  end
  reader:cells('wait', 'Regrowth', function(own) return math.max(own._countdown, 0) end)
  reader:players('color', 'AvatarConnector', function(overlay)
    local color = tonumber(overlay.gameObject:getState():match('%d+$'))
    return color and 2 ^ color or 0
  end)
  reader:players('ate_here', 'Avatar', function(body)
    local transform = body.gameObject:getComponent('Transform')
    local berry = body:isAlive() and transform:queryPosition('lowerPhysical')
    return berry and berry:getComponent('Edible')._variables.triggered and 1 or 0
  end)
  local greyed = reader:outcome('greying', #reader.avatars)
  for index, beam in ipairs(reader:components('ColorZapper')) do
    reader.before(beam, 'setColor', function(_, color)
      if color == 0 then
        greyed(index, 1)
      end
    end)
  end
end
