-- The map: which place a cell belongs to, how colonists cross it, and how it looks.

local random = require 'system.random'

local terrain = {}

local STEPS = {{0, -1}, {0, 1}, {-1, 0}, {1, 0}}
local MOST_SHOWN = 9

local function cells(colony, area)
  local found = {}
  for y = area.top, area.bottom do
    for x = area.left, area.right do
      found[#found + 1] = y * colony.rules.side + x + 1
    end
  end
  return found
end

-- Each cell has a zone: the dome, the wasteland, the landing pad or the plain. Some also a site.
function terrain.start(colony)
  local rules = colony.rules
  colony.zoneAt, colony.siteAt, colony.cellsOf, colony.look = {}, {}, {}, {}
  for _, area in ipairs(rules.areas) do
    colony.cellsOf[area.name] = cells(colony, area)
    for _, cell in ipairs(colony.cellsOf[area.name]) do
      if area.zone then
        colony.zoneAt[cell] = area.name
      end
      colony.siteAt[cell] = area.name
    end
  end
  for cell, site in ipairs(colony.siteAt) do
    colony.canvas:paint(cell, site)
  end
  for _, area in ipairs(rules.areas) do
    if area.sign then
      colony.canvas:paint(colony.cellsOf[area.name][1], area.name .. '_sign')
    end
  end
end

function terrain.put(colony, colonist, x, y)
  local cell = y * colony.rules.side + x + 1
  colonist.pawn:place(x, y)
  colonist.x, colonist.y = x, y
  colonist.zone, colonist.site = colony.zoneAt[cell], colony.siteAt[cell]
end

function terrain.somewhereIn(colony, name)
  local within, side = colony.cellsOf[name], colony.rules.side
  local cell = within[random:uniformInt(1, #within)] - 1
  return cell % side, math.floor(cell / side)
end

function terrain.move(colony, colonist)
  local step, last = STEPS[colonist.body], colony.rules.side - 1
  if step then
    local x, y = colonist.x + step[1], colonist.y + step[2]
    if x >= 0 and y >= 0 and x <= last and y <= last then
      terrain.put(colony, colonist, x, y)
      colonist.effort = 'move'
    end
  end
end

local function show(colony, name, alarmed)
  if colony.look[name] ~= alarmed then
    colony.look[name] = alarmed
    for _, cell in ipairs(colony.cellsOf[name]) do
      if colony.siteAt[cell] == name then
        colony.canvas:paint(cell, alarmed and name .. '_alarm' or name)
      end
    end
  end
end

function terrain.paint(colony)
  show(colony, 'wasteland', colony.stormLeft > 0)
  show(colony, 'generator', colony.broken)
  show(colony, 'med_bay', #colony.queue > 0)
  local bay = colony.cellsOf.med_bay
  colony.canvas:paint(bay[2], colony.medicsOnDuty > 0 and 'medic_in' or 'no_sign')
  colony.canvas:paint(bay[3], 'queue' .. math.min(#colony.queue, MOST_SHOWN))
end

return terrain
