"""Keeps the last few Lua environments that evaluations have used, to play other seeds in them.

Building Harvest takes as long as playing an episode of it.
"""

import contextlib
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

from normpot.core import registry
from normpot.core.config import WorldConfig
from normpot.core.environment import Environment
from normpot.core.experiment import Experiment
from normpot.core.world import World
from normpot.evaluation.environments import Names, make_env

MOST_KEPT = 3  # Two arms and a reference. Each takes up to 80 MB.
_idle: dict[Hashable, Any] = {}  # With the one that was used longest ago first.


@contextlib.contextmanager
def lua_environment(
    world: World,
    config: WorldConfig,
    observations: Names,
    seed: int,
    all_facts: bool,
    options: Mapping[str, object] | None,
) -> Iterator[Environment]:
    """Lends an environment like `make_env`'s on Lua, whose episodes the caller must `start`."""
    is_plain = not (options or config.seats_background or config.why_not_on_jax())
    can_reuse = world.lua.plays_any_seed and is_plain
    names = None if observations is None else tuple(observations)
    # A config has its rules by name, and a notebook may register another under that name.
    key = (world.name, config, names, all_facts, registry.revision()) if can_reuse else None
    if env := _idle.pop(key, None):
        env.scenario.level.seed = seed
    else:
        env = make_env(
            Experiment(world.name, config),
            "lua",
            observations=observations,
            seed=seed,
            all_facts=all_facts,
            options=options,
        )
    with contextlib.ExitStack() as stack:
        stack.callback(env.close)
        yield env
        if can_reuse:
            stack.pop_all()
            _idle[key] = env
    while len(_idle) > MOST_KEPT:
        _idle.pop(next(iter(_idle))).close()
