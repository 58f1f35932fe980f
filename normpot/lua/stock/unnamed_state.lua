--[[ Lets `setState(nil)` keep an object's state, as `getUniqueState(nil)` already does.

The factory's hoppers make that call when they take a cube, and Melting Pot 2.4.1 aborts at it.
]]

local StateManager = require('meltingpot.lua.modules.component_library').StateManager

function StateManager:_validateState(state)
  if state ~= nil and not self._config.stateToConfigIndex[state] then
    error('The state "' .. state .. '" is not available.')
  end
end
