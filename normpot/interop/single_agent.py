"""One seat of a world as a plain `dm_env.Environment`."""

import functools
from collections.abc import Callable, Collection
from typing import Any

import dm_env
import numpy as np

from normpot.core import idle
from normpot.core.actions import checked_actions
from normpot.core.config import WorldConfig
from normpot.core.errors import InputError, warn
from normpot.core.policy import Policy
from normpot.core.registry import get_world
from normpot.engines.lab2d import builder
from normpot.evaluation import policies, scenarios
from normpot.evaluation.matches import Match
from normpot.interop import idle_settings, infos
from normpot.interop.rebuilt import Seeded


def _idle_settings(
    config: WorldConfig,
    observations: Collection[str] | None,
    others: object,
    player: str,
) -> list[str]:
    if len(config.focal_players) == 1:
        found = idle_settings.of_scenario(config, observations)
        if others is not None:
            advice = "raise num_focal" if config.num_seats > 1 else "add players"
            found.append(f"others does nothing, since yours is the only focal seat; {advice}.")
        return found
    # Of the scripts, only Harvest's follower reads an observation that can be switched off.
    if player not in ("follower", idle.CHECKPOINT, idle.OWN_AGENT):
        unobserved = idle_settings.unobserved(config, observations)
    else:
        unobserved = []
    return config.idle_settings(player) + unobserved


class SingleAgent(dm_env.Environment):
    """It follows dm_env, not Melting Pot: the first step has no reward, and a time limit ends an
    episode with a discount of 1. A seat that the rules have finished ends it with 0.
    """

    def __init__(
        self,
        world: str,
        seed: int | None,
        observations: Collection[str] | None,
        others: Any,
        overrides: dict[str, Any],
        engine: str | None = None,
    ) -> None:
        record = get_world(world)
        world = record.name
        seated = policies.resolve(record, others or record.players.default_script, overrides)
        config, make_policy = seated.config, policies.factory(record, seated)
        if not config.focal_players:
            raise InputError("there is no focal player to act for; set ego_index to a seat")
        with scenarios.build(record, config, 0, observations, engine=engine) as env:
            self._observation_spec = env.observation_spec()[0]
            self._action_spec = env.action_spec()[0]
        self.seat, names = config.focal_players[0], tuple(self._observation_spec)
        build = functools.partial(_match, world, config, make_policy, names, engine)
        self._world, self._running = Seeded(build, config, seed), False
        self.world = world

        self.idle_settings = _idle_settings(config, observations, others, seated.player)

    @property
    def given_seed(self) -> int | None:
        return self._world.given_seed

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_running": False}

    def _observation(self) -> dict[str, np.ndarray]:
        seen = self._world.built.env.live.seen
        return {name: np.array(seen[name][0]) for name in self._observation_spec}

    def reset(self, seed: int | None = None) -> dm_env.TimeStep:
        episode = self._world.next_episode(seed)
        self._world.built.begin(episode)
        self._running = True
        return dm_env.restart(self._observation())

    def step(self, action: Any) -> dm_env.TimeStep:
        return self.advance(action) if self._running else self.reset()

    def advance(self, action: Any) -> dm_env.TimeStep:
        """`step` for callers that must ask for each episode."""
        if not self._running:
            raise InputError("no episode is in progress; call reset")
        match = self._world.built
        (chosen,) = checked_actions([action], 1, self._action_spec.num_values)
        match.step({self.seat: int(chosen)})
        reward, finished = float(match.env.live.seen["REWARD"][0]), match.env.finished()[0]
        self._running = match.level.running and not finished
        end = dm_env.termination if finished else dm_env.truncation
        return (dm_env.transition if self._running else end)(reward, self._observation())

    def info(self) -> infos.Info:
        """Returns the latest step's `reward_parts` and `events`."""
        return infos.after_step(self._world.built.env)[0]

    def observation_bounds(self) -> builder.Bounds:
        bounds: builder.Bounds = self._world.built.env.observation_bounds()
        return bounds

    def picture(self) -> np.ndarray:
        return self._world.picture()

    def observation_spec(self) -> dict[str, dm_env.specs.Array]:
        return dict(self._observation_spec)

    def action_spec(self) -> dm_env.specs.DiscreteArray:
        return self._action_spec

    def close(self) -> None:
        self._running = False
        self._world.close()


def _match(
    world: str,
    config: WorldConfig,
    make_policy: Callable[[], Policy],
    names: Collection[str],
    engine: str | None,
    seed: int,
) -> Match:
    return Match(get_world(world), config, make_policy(), seed, names, False, engine)


def single_agent_env(
    world: str,
    seed: int | None = 0,
    *,
    observations: Collection[str] | None = None,
    others: Any = None,
    engine: str | None = None,
    **config: Any,
) -> SingleAgent:
    """You act for the first focal player. The policy `others` fills any other focal seats.

    The arguments are those of `gymnasium_env`.

    Returns:
      That seat as a `dm_env.Environment`.
    """
    env = SingleAgent(world, seed, observations, others, config, engine)
    warn(env.idle_settings)
    return env
