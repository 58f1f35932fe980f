-- Lets a subclass reschedule the updaters of a stock component without rewriting them.

local updaters = {}

-- Returns what `stockClass` would register for `component`, as a list of parameter tables.
function updaters.of(stockClass, component)
  local collected = {}
  stockClass.registerUpdaters(component, {
    registerUpdater = function(_, parameters) collected[#collected + 1] = parameters end,
  })
  return collected
end

return updaters
