--[[ Calls a game object's components from lists made once, in the order of their names.

Melting Pot walks a hash table and builds a closure for every hit, contact and change of state.
]]

local GameObject = require('meltingpot.lua.modules.game_object').GameObject
local StateManager = require('meltingpot.lua.modules.component_library').StateManager

local function components(gameObject)
  gameObject._ordered = gameObject._ordered or gameObject:getComponents()
  return gameObject._ordered
end

function GameObject:_doOnAllComponents(action)
  local results = {}
  for _, component in ipairs(components(self)) do
    results[#results + 1] = action(component) or nil
  end
  return results
end

-- Melting Pot puts its message for a missing component together in every call.
function GameObject:getComponent(name)
  return (self._components[name] or error('Component does not exist: ' .. name))[1]
end

local function notify(gameObject, callback, piece, name)
  local listeners = gameObject._components_by_function[callback]
  if not listeners then
    return false
  end
  local other = gameObject.simulation:getGameObjectFromPiece(piece)
  local anyTrue = false
  for index = 1, #listeners do
    local component = listeners[index]
    anyTrue = component[callback](component, other, name) or anyTrue
  end
  return anyTrue and true or false
end

function GameObject:_onHit(piece, hitName)
  return notify(self, 'onHit', piece, hitName)
end

function GameObject:_onEnter(piece, contactName)
  notify(self, 'onEnter', piece, contactName)
end

function GameObject:_onExit(piece, contactName)
  notify(self, 'onExit', piece, contactName)
end

-- Many levels ask for every cell's state in every frame, which Melting Pot does in nine calls.
function StateManager:getState()
  local object = self.gameObject
  local variables = object._transform._variables
  if not (variables.started and variables.piece) then
    return self._config.initialState
  end
  return object._grid:state(variables.piece):sub(#self._config.uniqueStatePrefix + 1)
end
