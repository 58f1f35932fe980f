"""Grid Trust: a commons that is ruined by haste.

Players harvest small clusters of tiles. A tile that is harvested too often in a short time is
emptied, with its neighbours, and nobody is fined for it. Does a learner do better if it stops
harvesting when it has lost trust?
"""

import pkgutil
from typing import Any

from normpot.agents.trust.config import AGENTS
from normpot.substrates.grid_trust.config import RICH_COLUMNS, CommonsConfig
from normpot.world import Lazy, World

_HERE = "normpot.substrates.grid_trust"
CLASSES = {
    "GridTrustEnv": f"{_HERE}.face",
    "GridTrustAgent": "normpot.agents.trust.linear",
    "GridTrustConfig": "normpot.agents.trust.config",
}

WORLD = World(
    name="grid_trust",
    summary="A commons that haste ruins, and learners that brake when they lose trust.",
    config=CommonsConfig,
    build=Lazy(f"{_HERE}.environment:substrate"),
    build_scenario=Lazy(f"{_HERE}.environment:Commons"),
    evaluate=Lazy(f"{_HERE}.episodes:evaluate"),
    definition=Lazy(f"{_HERE}.level:definition"),
    match=Lazy(f"{_HERE}.episodes:match"),
    bot=Lazy(f"{_HERE}.episodes:bot"),
    panel=Lazy(f"{_HERE}.panel:Panel"),
    default_policy="sustainable",
    side_observations=tuple(RICH_COLUMNS),
    emphasis=Lazy("normpot.agents.trust.config:emphasis"),
    agents=tuple(AGENTS),
    own_agents=AGENTS,
    policies={
        "random": "Picks one of the 6 actions at random.",
        "sustainable": "Sees the whole grid, and takes everything without a cooldown.",
        "noop": "Never acts.",
    },
    metrics={
        "harvest": "Units harvested by all players, per episode.",
        "cooldown_fraction": "Share of the grid in cooldown, averaged over an episode's frames.",
        "remaining": "Units left at the end.",
        "destroyed": "Units lost to cooldowns.",
        "gini": "Gini coefficient of the players' returns; 0 if nobody earns.",
        "min_return": "The return of the player who earned least.",
        "cluster_lifetime": "Frames until a cluster first runs out, or else episode_timesteps.",
        "conflict": "Harvesters beyond the first on a tile, per frame.",
        "trust": "A player's trust at the end of an episode, if it keeps one.",
        "braked": "Share of its frames in which such a player's brake was on.",
        "return": "Units harvested by one player.",
        "regrown": "Units that grew back.",
        "frames": "Length of an episode.",
    },
    score="harvest",
    curves=(
        *("harvest", "cooldown_fraction", "remaining", "destroyed", "gini", "min_return"),
        *("cluster_lifetime", "conflict", "trust"),
    ),
    headline=("harvest", "cooldown_fraction", "remaining", "destroyed", "min_return", "trust"),
    player_metrics=("return", "trust", "braked"),
    sweep_columns=("cooldown_fraction", "destroyed"),
)
get_config, build = WORLD.stock_config, WORLD.stock_settings


def __getattr__(name: str) -> Any:
    """Imports the classes when they are asked for, which keeps listings fast."""
    if name not in CLASSES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return pkgutil.resolve_name(f"{CLASSES[name]}:{name}")
