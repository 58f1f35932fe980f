--[[ Events for what players do in a stock level that emits none for it.

Each wraps a method of one of Melting Pot's components. It passes the call on, changes nothing and
draws no number. `substrates/stock/levels.py` turns them into facts.
]]

local events = require 'system.events'
local registry = require 'meltingpot.lua.modules.component_registry'

local levels = {}

local function report(name, avatar, ...)
  events:add(name, 'dict', 'player_index', avatar:getComponent('Avatar'):getIndex(), ...)
end

-- Calls `note` with the method's arguments, before the method.
local function before(kind, name, note)
  local class = registry.getComponent(kind)
  local method = class[name]
  class[name] = function(...)
    note(...)
    return method(...)
  end
end

function levels.externality_mushrooms()
  before('Destroyable', 'setCumulants', function(_, hitter)
    report('destroyed_resource', hitter)
  end)
end

-- Takes the module folder of one of Melting Pot's levels, whose components are registered.
return function(folder)
  local add = levels[folder:match('^meltingpot%.lua%.levels%.(.+)$')]
  if add then
    add()
  end
end
