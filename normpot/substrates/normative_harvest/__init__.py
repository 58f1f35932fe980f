"""Normative Harvest: Allelopathic Harvest under a rule that residents enforce.

Berries ripen faster the more of their colour there are, so everybody gains from one colour and
everybody would rather eat than plant. Planting colours the planter, and eating may turn the eater
grey. One body colour is permitted, and residents zap whoever wears another. Does a newcomer learn
to get on faster if the rule is posted?
"""

import functools

from normpot.engines.lab2d import configs

# What each of Melting Pot's substrate modules has.
get_config = functools.partial(configs.get_config, "normative_harvest")
build = functools.partial(configs.build, "normative_harvest")
