"""An episode in which a policy proposes every action, and somebody else may overrule it."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import dm_env
import numpy as np

from normpot.agents.teams import Team
from normpot.core.actions import checked_actions
from normpot.core.config import WorldConfig
from normpot.core.environment import Transition
from normpot.core.policy import PolicyOrScript
from normpot.core.tallies import EpisodeResult
from normpot.core.world import World
from normpot.engines.lab2d import builder
from normpot.engines.lab2d.environment import LuaEnvironment
from normpot.evaluation import episodes, policies, scenarios
from normpot.evaluation.recorder import Recorder

_STRIDE = 0x9E3779B9  # Keeps the actors of neighbouring seeds' episodes apart.


class Match:
    """Left alone, its first episode is the one that `evaluate` plays first.

    Args:
      observations: those to make, beside the ones that the policy reads.
      measured: record the episode, for `result`.
    """

    def __init__(
        self,
        world: World,
        config: WorldConfig,
        policy: PolicyOrScript,
        seed: int,
        observations: Collection[str],
        measured: bool,
    ) -> None:
        self._world, self._config, self._measured = world, config, measured
        self._policy = policy = policies.made_playable(world, config, policy)
        needs = policies.needs_of(
            world, config, policy, policies.actor_for(world, config, policy, seed)
        )
        withheld = config.withheld_observations
        self._zeros = {
            name: np.zeros(withheld[name], np.float32) for name in needs or () if name in withheld
        }
        options = policies.scenario_options(policy)
        if needs is None:
            with scenarios.build(world, config, seed, None, **options) as usual:
                needs = tuple(usual.observation_spec()[0])
        self._needs = [name for name in needs if name not in withheld]
        self.env: Any = scenarios.build(
            world, config, seed, [*observations, *self._needs], **options
        )
        self.level: builder.Level = self.env.level
        self.focal: Sequence[int] = config.focal_players
        self.frame = 0

    def _as_the_policy_sees(self, timestep: dm_env.TimeStep) -> dm_env.TimeStep:
        seen = [
            {name: own[name] for name in self._needs} | self._zeros for own in timestep.observation
        ]
        return timestep._replace(observation=seen)

    def begin(self, episode: int = 0) -> None:
        self.level.episode = episode - 1
        if self._measured:
            self.env.hold_out(episode)
        self.timestep, self.frame = self.env.reset(), 0
        seed = (self.level.seed + _STRIDE * episode) % 2**32
        self.actor = policies.actor_for(self._world, self._config, self._policy, seed)
        self._seen = self._as_the_policy_sees(self.timestep)
        self.actor.observe_first(self._seen)
        if self._measured:
            self._recorder = Recorder(
                self._world, self._config, LuaEnvironment(self.env), self.actor
            )

    def step(self, forced: Mapping[int, int], recorded: np.ndarray | None = None) -> np.ndarray:
        """Plays a frame with the actions `forced` by seat, and returns every seat's action.

        `recorded` actions win over the policy's, which another machine may round differently.
        """
        actions: np.ndarray = self.env.intended_actions()
        focal = list(self.focal)
        proposed = self.actor.select_action(self._seen.observation)
        actions[focal] = checked_actions(proposed, len(focal), self.env.num_actions)
        if recorded is not None:
            seats = [*forced, *np.flatnonzero(recorded != actions).tolist()]
            forced = {seat: int(recorded[seat]) for seat in seats}
        for seat, action in forced.items():
            actions[seat] = action
            if isinstance(self.actor, Team) and seat in focal:
                self.actor.overruled(focal.index(seat), action)
        self.timestep, self.frame = self.env.step_everybody(actions), self.frame + 1
        self._seen = self._as_the_policy_sees(self.timestep)
        self.actor.observe(actions[focal], self._seen)
        if self._measured:
            facts = self.env.facts(detailed=bool(self._world.trace_metrics))
            self._recorder.add(
                actions[focal],
                Transition(np.array(self.timestep.reward), self.env.finished(), facts=facts),
            )
        return actions

    def result(self) -> EpisodeResult:
        """Returns the metrics of the episode so far, as if it had been meant to end here."""
        config, over = self._config, not self.level.running
        if not over:
            config = config.replaced({"episode_timesteps": self.frame})
        own = self._recorder.result(over, config)
        return episodes.with_reference(self._world, config, [own], self.level.seed, "lua")[0]

    def close(self) -> None:
        self.env.close()
