--[[ Scene component: lets a world's rules paint cells, without a game object for each.

`sprites` lists a name and a layer for each sprite of the scene's Appearance. Cells count from 1,
row by row. Nothing is rendered until a picture is read.
]]

local class = require 'common.class'
local component = require 'meltingpot.lua.modules.component'

local Canvas = class.Class(component.Component)

function Canvas:__init__(kwargs)
  Canvas.Base.__init__(self, {name = 'Canvas'})
  self._width, self._layerOf = kwargs.width, {}
  for _, sprite in ipairs(kwargs.sprites) do
    self._layerOf[sprite.name] = sprite.layer
  end
end

-- The one callback that is handed the world's table of states.
function Canvas:addHits(worldConfig)
  for name, layer in pairs(self._layerOf) do
    worldConfig.states[name] = {layer = layer, sprite = name}
  end
end

function Canvas:reset()
  self._pieces, self._shown = {}, {}
  for _, layer in next, self._layerOf do
    self._pieces[layer], self._shown[layer] = {}, {}
  end
end

-- Replaces what the cell shows on that sprite's layer.
function Canvas:paint(cell, sprite)
  local layer = self._layerOf[sprite]
  local pieces, shown = self._pieces[layer], self._shown[layer]
  if shown[cell] == sprite then
    return
  end
  shown[cell] = sprite
  local grid = self.gameObject._grid
  if pieces[cell] then
    grid:setState(pieces[cell], sprite)
  else
    local position = {(cell - 1) % self._width, math.floor((cell - 1) / self._width)}
    pieces[cell] = grid:createPiece(sprite, {pos = position, orientation = 'N'})
  end
end

return Canvas
