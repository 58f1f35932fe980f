"""Survival: stay alive among hunger, poison, lava, cliffs, hidden traps and mobs.

Each danger asks for another part of a layered brain. Which parts earn their keep, and can two
brains give meaning to five symbols that have none?
"""

import functools

from normpot.engines.lab2d import configs

# What each of Melting Pot's substrate modules has.
get_config = functools.partial(configs.get_config, "survival")
build = functools.partial(configs.build, "survival")
