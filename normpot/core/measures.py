"""What a world measures, and how a study shows it."""

import dataclasses
import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from normpot.core.config import WorldConfig
from normpot.core.environment import Facts, Trace
from normpot.core.tallies import EpisodeResult

EPISODES_OF_CHANCE_LENGTH = 16


class Metric(NamedTuple):
    """One of a world's own metrics.

    Attributes:
      definition: a sentence that says what it is.
      words: its name in a report: a singular noun, to follow "the".
      least: its lowest possible value.
      most: its highest possible value.
    """

    definition: str
    words: str = ""
    least: float = -math.inf
    most: float = math.inf


def share(definition: str, words: str) -> Metric:
    return Metric(definition, words, least=0, most=1)


def amount(definition: str, words: str) -> Metric:
    return Metric(definition, words, least=0)


# Every world has these, over all its players. `metrics/group.py` works them out.
GROUP_METRICS = {
    "collective_return": Metric(
        "The sum of the world's own rewards in an episode.", "group's reward"
    ),
    "net_return": Metric(
        "The sum of all players' rewards and transfers in an episode.",
        "group's reward with transfers",
    ),
    "equality": share(
        "1 − the Gini coefficient of net returns, which may be negative; none if all are zero.",
        "equality of the players' returns",
    ),
    "min_return": Metric("The least net return.", "poorest player's return"),
    "sustainability": share(
        "The mean frame of a player's positive rewards, as a share of the episode, averaged over "
        "the players who get any.",
        "lateness of the rewards",
    ),
    "peace": share(
        "Share of player-frames in which neither another player nor an institution keeps the "
        "player out of play.",
        "share of time that players are left in peace",
    ),
}


# A world under institutions has these too: net_return = collective_return + minted − burnt.
# `background_return` goes with background players instead: see `evaluation/results.py`.
MONEY_METRICS = {
    "focal_return": Metric("A focal player's rewards and transfers.", "focal player's return"),
    "background_return": Metric(
        "A background player's rewards and transfers.", "background player's return"
    ),
    "welfare_times_equality": Metric(
        "net_return times 1 − n/(n − 1) × the Gini coefficient of n players, as in the AI "
        "Economist. A net_return below 0 counts as it is.",
        "product of welfare and equality",
    ),
    "transferred": amount("What some players lost and others gained.", "sum of transfers"),
    "burnt": amount("What institutions took in an episode beyond what each paid.", "money burnt"),
    "minted": amount("What institutions paid in an episode beyond what each took.", "money minted"),
}
COUNTING_TRANSFERS = (
    *("net_return", "focal_return", "background_return", "min_return"),
    *("equality", "welfare_times_equality"),
)


class Played(NamedTuple):
    """An episode so far, as a world's `Scorer` gets it. Each world knows its own types."""

    config: Any  # If the episode was broken off, its `episode_timesteps` are the frames played.
    trace: Trace  # With the facts in `Scorer.reads`.
    scenario: Any = None  # On Lua, for the accounts that a level keeps.
    actor: Any = None  # On Lua, for what the players think.
    sums: Mapping[str, Any] = {}  # Of the `Scorer.terms`, over the frames.


@dataclasses.dataclass(frozen=True)
class Scorer:
    """Works out a world's own metrics, beyond those of the group."""

    measure: Callable[[Played], EpisodeResult]
    reads: tuple[str, ...] = ()  # The facts that must be kept for it.
    # With a `Reference`: adds the gaps to the same episode as played by that script.
    compare: Callable[[EpisodeResult, EpisodeResult], EpisodeResult] | None = None
    # Resets what that script ignores, so that one set of its episodes serves several arms.
    reference_config: Callable[[Any], WorldConfig] | None = None
    # Takes some frames' facts, and returns arrays with a row for each frame, of which `measure`
    # needs only the sums. It must work on NumPy's and on JAX's, so that a device can sum them.
    terms: Callable[[Facts], Facts] | None = None


class Reference(NamedTuple):
    """The scripted policy whose level a learner should reach."""

    policy: str
    gap: str  # The metric for that policy's score minus the learner's.


class Groups(NamedTuple):
    """Kinds of episode, for each of which every metric is also given."""

    by: str
    names: tuple[str, ...]
    about: str
    costs: tuple[str, ...] = ()  # Metrics whose worst group is the highest, not the lowest.


@dataclasses.dataclass(frozen=True)
class Layout:
    """Which metrics the tables and figures show."""

    headline: tuple[str, ...] = tuple(GROUP_METRICS)  # In a study's tables.
    curves: tuple[str, ...] = ("collective_return", "equality")  # Drawn through training.
    sweep_columns: tuple[str, ...] = ()  # Beside the primary metric in a sweep.
    for_each_player: tuple[str, ...] = ()  # The default is all.
    reward_parts: Mapping[str, int] = dataclasses.field(default_factory=dict)  # With their signs.
    # Rows of shares that differ from seed to seed by nature, so that their means say nothing.
    by_seed: Mapping[str, tuple[str, ...]] = dataclasses.field(default_factory=dict)
    about_seeds: str = ""


@dataclasses.dataclass(frozen=True)
class Measures:
    """A world's metrics. All but the `scorer` is plain data, which a study stores."""

    metrics: Mapping[str, Metric] = dataclasses.field(
        default_factory=dict
    )  # The group's are added.
    score: str = "collective_return"  # The metric by which policies are judged; more is better.
    layout: Layout = dataclasses.field(default_factory=Layout)
    reference: Reference | None = None
    groups: Groups | None = None
    reward_parameters: tuple[str, ...] = ()  # Arms that differ in these get a warning.
    episodes: int = 6  # In an evaluation, by default.
    within_episode: bool = (
        False  # Its players learn as they play, so curves run through an episode.
    )
    scorer: Scorer | None = None
    # Whether a seat that is never present is empty. If not, its player was removed in frame 1.
    seats_may_be_empty: bool = True

    def __post_init__(self) -> None:
        common = {name: one for name, one in GROUP_METRICS.items() if name not in self.metrics}
        object.__setattr__(self, "metrics", {**self.metrics, **common})

    def default_episodes(self, config: WorldConfig) -> int:
        """Where chance ends episodes, it takes more for their mean length to be steady."""
        return max(self.episodes, EPISODES_OF_CHANCE_LENGTH * config.ends_by_chance)

    @property
    def groups_and_worst(self) -> tuple[str, ...]:
        return (*self.groups.names, f"worst_{self.groups.by}") if self.groups else ()

    @property
    def reference_metrics(self) -> tuple[str, ...]:
        """How soon a run reached the reference's level, and whether it did."""
        if not self.reference:
            return ()
        return f"steps_to_{self.reference.policy}", f"reached_{self.reference.policy}"

    @property
    def speed_metrics(self) -> tuple[str, ...]:
        """Those that a study works out from the curves."""
        return (*(f"{name}_auc" for name in self.metrics), *self.reference_metrics)

    @property
    def study_metrics(self) -> tuple[str, ...]:
        """Those that a study has for each seed, and that a contrast can name."""
        by_group = (f"{name}_{group}" for group in self.groups_and_worst for name in self.metrics)
        return (*self.metrics, *self.speed_metrics, *by_group)

    @property
    def inconsistency(self) -> str | None:
        """Says what would keep a report from being drawn, such as a metric that is not defined."""
        layout = self.layout
        followed = {self.score, *layout.curves}
        if self.reference:
            followed.add(self.reference.gap)
        shown = {*layout.headline, *layout.sweep_columns, *layout.reward_parts}
        shown.update(*layout.by_seed.values())
        if missing := (followed - set(self.metrics)) | (shown - set(self.study_metrics)):
            return f"they name {', '.join(sorted(missing))}, which is not among their metrics"
        if not all(layout.by_seed.values()):
            return "each row of by_seed needs a metric"
        if not set(layout.reward_parts.values()) <= {1, -1}:
            return "the sign of each of reward_parts must be 1 or -1"
        if any(metric.least > metric.most for metric in self.metrics.values()):
            return "a metric's least is above its most"
        return None
