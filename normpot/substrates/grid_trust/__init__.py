"""Grid Trust: a commons that is ruined by haste.

Players harvest small clusters of tiles. A tile that is harvested too often in a short time is
emptied, with its neighbours, and nobody is fined for it. Does a learner do better if it stops
harvesting when it has lost trust?
"""

import functools

from normpot.engines.lab2d import configs

# What each of Melting Pot's substrate modules has.
get_config = functools.partial(configs.get_config, "grid_trust")
build = functools.partial(configs.build, "grid_trust")
