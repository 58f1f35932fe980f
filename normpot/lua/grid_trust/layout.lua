-- Draws the centres of an episode's clusters: off the border, and `spacing` or more apart.

local random = require 'system.random'

local FRESH_DRAWS = 200
local MOVES_FOR_EACH = 100

local function anywhere(size)
  return {random:uniformInt(1, size - 2), random:uniformInt(1, size - 2)}
end

local function fits(centres, place, centre, spacing)
  for index, other in ipairs(centres) do
    local distance = math.abs(other[1] - centre[1]) + math.abs(other[2] - centre[2])
    if index ~= place and distance < spacing then
      return false
    end
  end
  return true
end

local function drawn(size, count, spacing)
  local centres = {}
  for place = 1, count do
    centres[place] = anywhere(size)
    if not fits(centres, place, centres[place], spacing) then
      return nil
    end
  end
  return centres
end

local function shaken(size, packing, spacing)
  local centres = {unpack(packing)}
  for _ = 1, MOVES_FOR_EACH * #centres do
    local place, centre = random:uniformInt(1, #centres), anywhere(size)
    if fits(centres, place, centre, spacing) then
      centres[place] = centre
    end
  end
  return centres
end

-- Every layout is equally likely, unless the grid is so crowded that chance finds none. Then the
-- clusters of `packing`, a layout that is known to fit, are moved about.
return function(size, packing, spacing)
  for _ = 1, FRESH_DRAWS do
    local centres = drawn(size, #packing, spacing)
    if centres then
      return centres
    end
  end
  return shaken(size, packing, spacing)
end
