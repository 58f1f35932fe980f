--[[ Avatar component: Melting Pot's ColorZapper, with its three beams in a seeded order.

The stock component has one updater for each colour, and the first that finds the shared cooldown
running counts it down. A colour's place in the order therefore decides whether it can fire a frame
early. Melting Pot leaves that order to the hash table of each build. A fixed order would favour one
colour in every episode, so it is drawn from the seed at each reset.
]]

local class = require 'common.class'
local random = require 'system.random'
local stock = require 'meltingpot.lua.levels.allelopathic_harvest.components'
local updaters = require 'engine.updaters'

local SeededColorZapper = class.Class(stock.ColorZapper)

local episode = {}

function SeededColorZapper:reset()
  stock.ColorZapper.reset(self)
  if self.gameObject:getComponent('Avatar'):getIndex() == 1 then
    episode.colors = random:shuffle({1, 2, 3})
    episode.frame = nil
  end
end

-- The colours in the order of their updaters, the same for all players.
function SeededColorZapper.beamOrder()
  return episode.colors
end

function SeededColorZapper:registerUpdaters(registry)
  local beams = updaters.of(stock.ColorZapper, self)
  registry:registerUpdater{
    priority = beams[1].priority,
    updateFn = function()
      for _, color in ipairs(episode.colors) do
        beams[color].updateFn()
      end
    end,
  }
end

-- The stock result is the same for every player, so one of them works it out.
function SeededColorZapper:update()
  local frame = self.gameObject.simulation:frame()
  if frame ~= episode.frame then
    stock.ColorZapper.update(self)
    episode.frame, episode.disclosureProbability = frame, self._disclosureProbability
  end
  self._disclosureProbability = episode.disclosureProbability
end

return SeededColorZapper
