--[[ Scene component: says where the objects in a given state are.

The property `census.STATE` reads as their columns and rows: "x y x y ...".
]]

local class = require 'common.class'
local properties = require 'common.properties'
local component = require 'meltingpot.lua.modules.component'

local Census = class.Class(component.Component)

function Census:__init__()
  Census.Base.__init__(self, {name = 'Census'})
  self._candidates = {}
  properties.addReadOnly('census', function(state) return self:_positions(state) end)
end

-- The objects that can take this state, each with the name that the grid has for it.
function Census:_candidatesFor(state)
  if not self._candidates[state] then
    local found = {}
    for _, object in ipairs(self.gameObject.simulation:getAllGameObjects()) do
      for _, name in ipairs(object:getAllStates()) do
        if tostring(name) == state then
          found[#found + 1] = {object = object, state = object:getUniqueState(name)}
        end
      end
    end
    self._candidates[state] = found
  end
  return self._candidates[state]
end

function Census:_positions(state)
  local grid, words = self.gameObject._grid, {}
  for _, candidate in ipairs(self:_candidatesFor(state)) do
    local piece = candidate.object:getPiece()
    if grid:state(piece) == candidate.state then
      words[#words + 1] = table.concat(grid:position(piece), ' ')
    end
  end
  return table.concat(words, ' ')
end

return Census
