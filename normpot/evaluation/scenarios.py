"""Any world's `Environment` as a `dm_env.Environment`, with an entry for each focal player."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import dm_env
import numpy as np
from etils import epy

from normpot.core import action_masks, environment, registry, runtime
from normpot.core.config import WorldConfig
from normpot.core.environment import Environment, Restriction, State
from normpot.core.errors import InputError
from normpot.core.experiment import Experiment
from normpot.core.world import World
from normpot.engines.lab2d import builder, tables
from normpot.evaluation import governed, purity
from normpot.evaluation.engines import choose_engine
from normpot.evaluation.environments import make_env
from normpot.evaluation.live_episode import LiveEpisode

with epy.lazy_imports():
    from normpot.engines.pure import stepwise
    from normpot.evaluation import populated

_ADDED = "transfer", "shaping"  # The facts that institutions add to a reward.


class Scenario(builder.SeatedEnvironment):
    """A world on Lua. A pickle holds no episode in progress.

    `scenario` is the level without institutions or a background. The other arguments are those of
    `make_env`.
    """

    env: Environment
    live: LiveEpisode

    def __init__(
        self,
        world: World,
        config: WorldConfig,
        seed: int,
        observations: Collection[str] | None,
        zeros: bool = False,
        all_facts: bool = False,
        options: Mapping[str, object] | None = None,
    ) -> None:
        wanted = tables.as_names(observations)
        self.config = config
        self.env = make_env(
            Experiment(world.name, config),
            "lua",
            observations=wanted,
            seed=seed,
            all_facts=all_facts,
            zeros=zeros,
            options=options,
        )
        assert self.env.scenario
        self.scenario: builder.LevelEnvironment = self.env.scenario
        super().__init__(self.scenario.level, config.focal_players)
        self.level.redraws, self.players_leave = False, self.scenario.players_leave
        added = {
            name: dm_env.specs.Array(shape, np.float32, name)
            for name, shape in governed.observations(world, config).items()
            if wanted is None or name in wanted
        }
        for name, shape in governed.action_mask(world, config).items():
            added[name] = dm_env.specs.Array(shape, np.int8, name)
        hidden: Collection[str] = ()
        if config.seats_background and isinstance(self.env, populated.PopulatedEnvironment):
            hidden = self.env.hidden
        self._specs = [
            {name: spec for name, spec in own.items() if name not in hidden} | added
            for own in self._of_focal(self.scenario.observation_spec())
        ]

    def __getattr__(self, name: str) -> Any:
        """It offers what a world's own scenario does, such as its ledger or its messages."""
        if name.startswith("_") or "scenario" not in vars(self):
            raise AttributeError(name)
        return getattr(self.scenario, name)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"live": None}

    def _of_focal(self, each: list[Any]) -> list[Any]:
        return [each[seat] for seat in self._seats] if self.config.seats_background else each

    @property
    def num_actions(self) -> int:
        return int(self.env.num_actions)

    def first_state(self, held_out: bool = False) -> State:
        """Starts the next episode. One that is `held_out` is the one that `evaluate` plays."""
        episode = self.level.episode + 1
        return self.env.start(self.level.seed, episode) if held_out else self.env.reset(episode)

    def begin(self) -> None:
        self.live = LiveEpisode(self.env, self.first_state())

    def advance_focal(self, actions: np.ndarray, restrict: Restriction | None = None) -> None:
        self.live.step(actions, restrict)

    def stacked(self) -> builder.Stacked:
        seen = self.live.seen
        return {name: seen[name] for name in (*next(iter(self._specs), ()), "REWARD")}

    def observation_spec(self) -> list[dict[str, dm_env.specs.Array]]:
        return [dict(own) for own in self._specs]

    def observation_bounds(self) -> builder.Bounds:
        return self.scenario.observation_bounds()

    def finished(self) -> list[bool]:
        terminated = self.live.transition.terminated
        flags = np.asarray(terminated).tolist()
        return flags if isinstance(flags, list) else [flags] * len(self._seats)

    def _added(self) -> list[dict[str, float]]:
        """Returns what institutions added to each player's latest reward."""
        facts, count = self.live.transition.facts, self.level.num_players
        if not self.config.governance:
            return [{}] * count
        transfers, shaping = (facts[name].tolist() if facts else [0.0] * count for name in _ADDED)
        return [{"transfer": t, "shaping": s} for t, s in zip(transfers, shaping, strict=True)]

    def paid(self, seat: int) -> float:
        return self.scenario.paid(seat) + sum(self._added()[seat].values())

    def earned(self, rewards: Sequence[np.ndarray]) -> Sequence[np.ndarray]:
        paid, added = self.scenario.paid, self._added()
        return [np.array(paid(seat) + added[seat].get("transfer", 0)) for seat in self._seats]

    def reward_parts(self) -> list[dict[str, float]]:
        own, added = self._of_focal(self.scenario.reward_parts()), self._added()
        return [parts | added[seat] for seat, parts in zip(self._seats, own, strict=True)]

    def close(self) -> None:
        self.env.close()


class _NoLevel(builder.Level):
    """Counts seeds and episodes as a Lua level does."""

    def __init__(self, seed: int, num_players: int) -> None:
        self.seed, self.num_players, self.episode, self.running = seed, num_players, -1, False

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)

    @property
    def lab2d(self) -> Any:
        raise InputError("on JAX a world has no picture of its whole, and no properties")


class ScenarioOnJax(Scenario):
    """A world on JAX. Its episodes are those that `evaluate` plays there with the same seed."""

    has_pictures = False

    def __init__(
        self,
        world: World,
        config: WorldConfig,
        seed: int,
        observations: Collection[str] | None,
        zeros: bool = False,
        all_facts: bool = False,
    ) -> None:
        level, wanted = _NoLevel(seed, config.num_seats), tables.as_names(observations)
        builder.SeatedEnvironment.__init__(self, level, config.focal_players)
        pure = make_env(Experiment(world.name, config), "jax", observations=wanted)
        withheld = () if zeros and wanted else config.withheld_observations
        shapes = {k: v for k, v in pure.spec.observations.items() if k not in withheld}
        specs = {
            name: dm_env.specs.Array(shapes[name].shape[1:], shapes[name].dtype, name)
            for name in (*tables.chosen(wanted, shapes, shapes), *action_masks.only(shapes))
        }
        self.config, self._specs = config, [specs] * len(self._seats)
        self.env = stepwise.Stepwise(pure, specs, None if all_facts else _ADDED)
        self.players_leave = pure.spec.transition.terminated.ndim > 0
        physics = environment.innermost(pure).physics  # type: ignore[attr-defined]
        self._bounds: builder.Bounds = dict.fromkeys(physics.FROM_0_TO_1, (0, 1))

    def first_state(self, held_out: bool = False) -> State:
        if runtime.jax_would_hang():
            raise InputError("this world needs JAX, which hangs after a fork; use spawn")
        self.level.episode, self.level.running = self.level.episode + 1, True
        return self.env.start(self.level.seed, self.level.episode)

    def advance_focal(self, actions: np.ndarray, restrict: Restriction | None = None) -> None:
        self.live.step(actions)
        self.level.running = not self.live.over

    def observation_bounds(self) -> builder.Bounds:
        return self._bounds

    def reward_parts(self) -> list[dict[str, float]]:
        added = map(self._added().__getitem__, self._seats)
        paid = zip(self.live.seen["REWARD"].tolist(), added, strict=True)
        return [{"reward": total - sum(added.values()), **added} for total, added in paid]

    def events(self) -> list[tuple[str, Sequence[object]]]:
        return []

    def close(self) -> None:
        self.level.running = False


def build(
    world: World,
    config: WorldConfig,
    seed: int,
    observations: Collection[str] | None,
    zeros: bool = False,
    all_facts: bool = False,
    options: Mapping[str, object] | None = None,
    engine: str | None = None,
) -> Scenario:
    """Builds any world on an engine. The default is Lua if the world has that, and else JAX."""
    registry.refresh()
    engine = choose_engine(world, config, engine) if engine else world.engines[0]
    purity.check(Experiment(world.name, config), engine)
    if engine == "lua":
        return Scenario(world, config, seed, observations, zeros, all_facts, options)
    return ScenarioOnJax(world, config, seed, observations, zeros, all_facts)
