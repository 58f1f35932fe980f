-- As in the twin: the kinds in the order of their names, three spores, and four late meals.
local KINDS = {f = 1, h = 2, n = 3, z = 4}
local SPORES, LATE_MEALS = 3, 4

local function readDraws(reader, regrowth)
  local seeded = reader:outcome('spores', (#reader.avatars + LATE_MEALS) * SPORES * 4)
  local blighted = reader:outcome('blight')
  local frame, meal, spore, doing
  for _, name in ipairs{'grow', 'destroyRandomMushrooms'} do
    local method = regrowth[name]
    regrowth[name] = function(...)
      doing, spore = name, spore + 1
      method(...)
      doing = nil
    end
  end
  for _, eating in ipairs(reader:components('MushroomEating')) do
    reader.before(eating, '_rewardEveryone', function()
      local now = reader.simulation:frame()
      frame, meal, spore = now, frame == now and meal + 1 or 0, -1
    end)
    reader.before(eating.gameObject, 'setState', function(object, state)
      if doing == 'grow' then
        seeded((meal * SPORES + spore) * 4 + KINDS[state:sub(1, 1)], reader.cellOf(object))
      elseif doing then
        blighted(reader.cellOf(object), 1)
      end
    end)
  end
end

return function(reader)
  require('stock.readers.sanctions')(reader)
  local regrowth = reader:components('MushroomRegrowth')[1]
  local cells = reader:components('MushroomGrowable')
  readDraws(reader, regrowth)
  reader:cells('age', 'MushroomGrowable', function(own)
    return own.gameObject:getState() == 'wait' and 0 or reader.age(own.gameObject)
  end)
  -- The count as it will be once the next frame has brought it up to date.
  reader:values('room', function()
    local room = regrowth._numPotentialMushrooms
    for _, own in ipairs(cells) do
      room = room + (own._mustRegister and 1 or own._mustDeregister and -1 or 0)
    end
    return {room}
  end)
end
