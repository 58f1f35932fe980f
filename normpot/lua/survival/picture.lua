-- Shows the land, the mobs, the players and what they say.

local land = require 'survival.land'

local picture = {}

function picture.start(wilds)
  wilds.marked = {}
  for cell, look in ipairs(wilds.tiles) do
    wilds.canvas:paint(cell, 'tile' .. look)
  end
end

local function mark(wilds, marks, x, y, sprite)
  local cell = land.cell(wilds, x, y)
  if cell then
    marks[cell] = sprite
  end
end

function picture.paint(wilds)
  local canvas, marks = wilds.canvas, {}
  for _, bush in ipairs(wilds.bushes) do
    canvas:paint(bush.cell, 'tile' .. wilds.tiles[bush.cell])
  end
  for _, body in ipairs(wilds.bodies) do
    body.pawn:place(body.x, body.y)
    body.pawn:wear(
      not body.alive and 'dead' or (body.crouches and 'crouch' or body.facing) .. '_' .. body.index)
    if body.said then
      mark(wilds, marks, body.x, body.y > 0 and body.y - 1 or 1, 'say' .. body.said)
    elseif body.harm > 0 then
      mark(wilds, marks, body.x, body.y, 'hurt')
    end
  end
  for _, mob in ipairs(wilds.mobs) do
    mark(wilds, marks, mob.x, mob.y, mob.aim and 'hissing' or 'mob')
  end
  for cell in next, wilds.marked do
    marks[cell] = marks[cell] or wilds.marked[cell] ~= 'clear' and 'clear' or nil
  end
  for cell, sprite in next, marks do
    canvas:paint(cell, sprite)
  end
  wilds.marked = marks
end

return picture
