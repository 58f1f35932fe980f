-- The dmlab2d interface of a level: Melting Pot's, with wider seeds and `postUpdate`.

local helpers = require 'common.helpers'
local log = require 'common.log'
local properties = require 'common.properties'
local api_factory = require 'meltingpot.lua.modules.api_factory'
local endings = require 'engine.endings'
local Simulation = require 'engine.simulation'
local streams = require 'engine.streams'

require 'meltingpot.lua.modules.component_library'
require 'meltingpot.lua.modules.avatar_library'

-- Melting Pot spends seconds formatting the whole world for a log level that is off.
helpers.tostring = function() return '' end

-- Standard output is for results. Melting Pot repeats a warning for each cell of a map.
local logged, line = {}, {}
log.setOutput{
  write = function(_, ...) line[#line + 1] = table.concat{...} end,
  flush = function()
    local text = table.concat(line)
    if not logged[text] then
      io.stderr:write(text)
    end
    logged[text], line = true, {}
  end,
}

-- One of its levels prints while it is built.
_G.print = function(...) log.info(...) end

-- Each collection walks the whole level, so collect at three times its size, not twice.
collectgarbage('setpause', 300)
if jit then
  -- Room for the compiled code of all of Melting Pot's components.
  jit.opt.start('maxtrace=10000', 'maxmcode=20000')
end

local definition = {Simulation = Simulation, settings = {}}
local api = api_factory.apiFactory(definition)
local stock = {init = api.init, start = api.start, advance = api.advance}

-- dmlab2d's own seed has 31 bits, too few to keep all episodes of all seeds apart.
-- Melting Pot's own builder sets none, and then that one is used.
local nextEpisode = {seed = '', ending = '', sharedStream = ''}
properties.addReadWrite('nextEpisode', nextEpisode)

local probes = {}

function api:init(kwargs)
  if kwargs.componentFolder then
    package.path = kwargs.componentFolder .. '/?.lua;' .. package.path
  end
  require(kwargs.componentModule)
  if kwargs.stockLevel then
    local theirs = require('stock.level').definition(kwargs.stockLevel)
    definition.Simulation, definition.settings = theirs.Simulation, theirs.settings
  end
  if kwargs.additions then
    require('stock.additions')(kwargs.stockLevel)
  end
  local factProbe = kwargs.factProbe
  kwargs.additions, kwargs.factProbe = nil, nil
  local probe, boardProbe = kwargs.probe, kwargs.boardProbe
  kwargs.componentModule, kwargs.componentFolder, kwargs.stockLevel = nil, nil, nil
  kwargs.probe, kwargs.boardProbe = nil, nil
  stock.init(self, kwargs)
  if factProbe then
    require('engine.fact_probe')(self.simulation, self._observations, factProbe)
  end
  if probe then
    table.insert(probes, require('stock.probe')(self.simulation, self._observations))
  end
  if boardProbe then
    local BoardProbe = require 'stock.board_probe'
    table.insert(probes, BoardProbe(self.simulation, self._observations, boardProbe))
  end
end

function api:start(episode, seed)
  seed = nextEpisode.seed ~= '' and nextEpisode.seed or seed
  streams.shared = nextEpisode.sharedStream ~= ''
  endings.quantile = not streams.shared and tonumber(nextEpisode.ending) or nil
  streams.seed(seed)
  stock.start(self, episode, seed)
  for _, probe in ipairs(probes) do
    probe:afterStart()
  end
end

function api:advance(steps)
  for _, probe in ipairs(probes) do
    probe:beforeFrame()
  end
  local continue = stock.advance(self, steps)
  self.simulation:postUpdate()
  return continue, 0
end

return api
