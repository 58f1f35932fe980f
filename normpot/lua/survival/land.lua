--[[ The ground: what stays put, the lava that is drawn anew each episode, and food.

`tiles` holds what a cell looks like, by its number. A trap looks like ground.
]]

local random = require 'system.random'
local poison = require('engine.streams').named('poison')

local land = {}

land.STEPS = {{0, -1}, {1, 0}, {0, 1}, {-1, 0}}  -- Clockwise from north.

-- Returns nil beyond the edge.
function land.cell(wilds, x, y)
  local side = wilds.rules.side
  return x >= 0 and y >= 0 and x < side and y < side and y * side + x + 1 or nil
end

function land.place(wilds, cell)
  return (cell - 1) % wilds.rules.side, math.floor((cell - 1) / wilds.rules.side)
end

function land.look(wilds, x, y)
  return wilds.tiles[land.cell(wilds, x, y)] or wilds.rules.tile.wall
end

function land.inSight(wilds, body, x, y)
  return math.max(math.abs(body.x - x), math.abs(body.y - y)) <= wilds.rules.sight
end

local function inTheOpen(wilds, cell)
  local x, y = land.place(wilds, cell)
  for down = -1, 1 do
    for across = -1, 1 do
      if land.look(wilds, x + across, y + down) ~= wilds.rules.tile.ground then
        return false
      end
    end
  end
  return true
end

-- Fresh lava has ground all around it, so that it never cuts a way off.
local function spill(wilds)
  local spilt, left = 0, {}
  for _, cell in ipairs(wilds.open) do
    if spilt < wilds.rules.num_flows and inTheOpen(wilds, cell) then
      wilds.tiles[cell], spilt = wilds.rules.tile.lava, spilt + 1
    else
      left[#left + 1] = cell
    end
  end
  random:shuffleInPlace(left)
  wilds.open = left
end

function land.start(wilds)
  local rules, tile = wilds.rules, wilds.rules.tile
  wilds.tiles, wilds.traps, wilds.bushes, wilds.lairs, wilds.starts = {}, {}, {}, {}, {}
  wilds.open = {}
  local marked = {lair = wilds.lairs, start = wilds.starts, ground = wilds.open}
  for cell, name in ipairs(rules.cells) do
    local look = rawget(tile, name) or tile.ground  -- Settings make up what they lack.
    wilds.tiles[cell], wilds.traps[cell] = look, name == 'trap'
    if marked[name] then
      table.insert(marked[name], cell)
    elseif look == tile.red or look == tile.blue or look == tile.rich then
      table.insert(wilds.bushes, {cell = cell, food = look})
    end
  end
  random:shuffleInPlace(wilds.open)
  spill(wilds)
  local drawn = rules.signals or rules.poison_change_probability > 0
  wilds.poisonous = drawn and poison:uniformInt(0, 1) == 0 and tile.red or tile.blue
end

function land.changePoison(wilds)
  local chance, tile = wilds.rules.poison_change_probability, wilds.rules.tile
  if chance > 0 and poison:uniformReal(0, 1) < chance then
    wilds.poisonous = wilds.poisonous == tile.red and tile.blue or tile.red
  end
end

local function watched(wilds, cell)
  local x, y = land.place(wilds, cell)
  for _, body in ipairs(wilds.bodies) do
    if body.alive and land.inSight(wilds, body, x, y) then
      return true
    end
  end
  return false
end

function land.regrow(wilds)
  for _, bush in ipairs(wilds.bushes) do
    local bare = wilds.tiles[bush.cell] ~= bush.food
    local due = bare and random:uniformReal(0, 1) < wilds.rules.regrowth
    if due and not watched(wilds, bush.cell) then
      wilds.tiles[bush.cell] = bush.food
    end
  end
end

return land
