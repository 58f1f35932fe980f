"""Mars Colony: survival and trade among colonists, some of whom are thieves in disguise.

Nobody polices the colony. Each colonist learns from its own dealings whom to trade with, while the
shuttle keeps replacing those it knew by strangers. Does that add up to a social immune system?
"""

import functools

from normpot.engines.lab2d import configs

# What each of Melting Pot's substrate modules has.
get_config = functools.partial(configs.get_config, "mars_colony")
build = functools.partial(configs.build, "mars_colony")
