--[[ The entry point of every normpot level.

dmlab2d runs this file with Melting Pot's root on the search path. The setting `componentModule`
names the module that registers the level's components. `componentFolder`, if given, is where a
user's own modules lie, and `stockLevel` the folder of one of Melting Pot's own levels.
`probe` and `boardProbe` ask for the probes in `stock/`, and `factProbe` and `additions` for what
a table of facts reads.
]]

local folder = debug.getinfo(1, 'S').source:gsub('^@', ''):match('^(.*)[/\\]')
package.path = folder .. '/?.lua;' .. package.path

require 'engine.repeatable'
require 'engine.dispatch'

return require 'engine.level'
