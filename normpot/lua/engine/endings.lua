--[[ Melting Pot's endings by chance, decided by one number for the episode and not by the play.

`endings.quantile`, from 0 to 1, is set before an episode starts; see `core/endings.py`. The episode
ends at the first try after which no more than that share of all episodes would still be running.
Without a quantile, Melting Pot's own components draw as they always do.
]]

local library = require 'meltingpot.lua.modules.component_library'
local updaters = require 'engine.updaters'

local endings = {quantile = nil}

-- `chanceNow(component)` is its chance of ending the episode in this frame.
local function replace(class, chanceNow)
  local stock = {registerUpdaters = class.registerUpdaters, reset = class.reset}
  function class:reset()
    self._stillRunning = 1
    return stock.reset and stock.reset(self)
  end
  function class:registerUpdaters(registry)
    local theirs = updaters.of(stock, self)[1]
    local draw = theirs.updateFn
    theirs.updateFn = function()
      if not endings.quantile then
        draw()
      end
    end
    registry:registerUpdater(theirs)
    registry:registerUpdater{
      startFrame = theirs.startFrame,
      updateFn = function()
        self._stillRunning = self._stillRunning * (1 - chanceNow(self))
        if endings.quantile and self._stillRunning <= endings.quantile then
          self.gameObject.simulation:endEpisode()
        end
      end,
    }
  end
end

replace(library.StochasticIntervalEpisodeEnding, function(component)
  local config = component._config
  return component._t % config.intervalLength == 0 and config.probabilityTerminationPerInterval or 0
end)

replace(library.StochasticEpisodeEnding, function(component)
  return component._config.probabilityTerminationPerStep
end)

return endings
