--[[ Scene component: publishes STATE.PLAYERS as one observation for each player and column.

Only Melting Pot's own builder needs them. A row is the player's reward, and then `columns`.
]]

local class = require 'common.class'
local component = require 'meltingpot.lua.modules.component'

local Columns = class.Class(component.Component)

function Columns:__init__(kwargs)
  Columns.Base.__init__(self, {name = 'Columns'})
  self._columns = kwargs.columns
end

function Columns:reset()
  self._table = nil
end

Columns.postUpdate = Columns.reset

function Columns:_read(observations)
  for _, observation in ipairs(self._table and {} or observations) do
    if observation.name == 'STATE.PLAYERS' then
      self._table = observation.func()
    end
  end
  return self._table
end

function Columns:addObservations(_, _, observations)
  local used = 0
  for player = 1, self.gameObject.simulation:getNumPlayers() do
    used = used + 1
    for _, column in ipairs(self._columns) do
      local start, size, shape = used + 1, 1, {}
      for axis, length in ipairs(rawget(column, 'shape') or {}) do
        shape[axis], size = length, size * length
      end
      used = used + size
      table.insert(observations, {
        name = player .. '.' .. column.name,
        type = 'tensor.DoubleTensor',
        shape = shape,
        func = function()
          local values = self:_read(observations)
          return #shape == 0 and values(start):val() or values:narrow(1, start, size):reshape(shape)
        end,
      })
    end
  end
end

return Columns
