"""What Grid Trust measures."""

from etils import epy

from normpot.core.measures import (
    Layout,
    Measures,
    Played,
    Scorer,
    amount,
    share,
)
from normpot.core.tallies import EpisodeResult

with epy.lazy_imports():
    from normpot.agents.trust import brake
    from normpot.metrics import grid_trust

_METRICS = {
    "harvest": amount("Units harvested by all players, per episode.", "harvest"),
    "cooldown_fraction": share(
        "Share of the grid in cooldown, averaged over an episode's frames.",
        "share of the grid that lies ruined",
    ),
    "remaining": amount("Units left at the end.", "stock left at an episode's end"),
    "destroyed": amount("Units lost to cooldowns.", "stock destroyed"),
    "gini": share(
        "Gini coefficient of the players' returns; 0 if nobody earns.",
        "inequality of the players' harvests",
    ),
    "min_return": amount("The return of the player who earned least.", "poorest player's harvest"),
    "cluster_lifetime": amount(
        "Frames until a cluster first runs out, or else episode_timesteps.",
        "time until a cluster runs out",
    ),
    "conflict": amount(
        "Harvesters beyond the first on a tile, per frame.", "rate of conflicts over a tile"
    ),
    "trust": share("A player's trust at the end of an episode, if it keeps one.", "players' trust"),
    "braked": share(
        "Share of its frames in which such a player's brake was on.",
        "share of time with the brake on",
    ),
    "return": amount("Units harvested by one player.", "harvest of one player"),
    "regrown": amount("Units that grew back.", "stock that grew back"),
    "frames": amount("Length of an episode.", "length of an episode"),
}


def _measure(played: Played) -> EpisodeResult:
    minds = played.actor.minds() if isinstance(played.actor, brake.Trusting) else None
    return grid_trust.measure(played.scenario.ledger(), minds)


MEASURES = Measures(
    metrics=_METRICS,
    score="harvest",
    layout=Layout(
        headline=("harvest", "cooldown_fraction", "remaining", "destroyed", "min_return", "trust"),
        curves=(
            "harvest",
            "cooldown_fraction",
            "remaining",
            "destroyed",
            "gini",
            "min_return",
            "cluster_lifetime",
            "conflict",
            "trust",
        ),
        sweep_columns=("cooldown_fraction", "destroyed"),
        for_each_player=("return", "trust", "braked"),
    ),
    scorer=Scorer(_measure),
)
