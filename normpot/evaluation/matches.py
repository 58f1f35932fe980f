"""An episode in which a policy proposes every action, and somebody else may overrule it."""

from collections.abc import Collection, Mapping

import numpy as np

from normpot.core.config import WorldConfig
from normpot.core.experiment import Experiment
from normpot.core.policy import Policy
from normpot.core.tallies import EpisodeResult
from normpot.core.world import World
from normpot.evaluation import episodes, governed, policies, purity, scenarios
from normpot.evaluation.live_episode import LiveEpisode
from normpot.evaluation.recorder import Recorder

_STRIDE = 0x9E3779B9  # Keeps the actors of neighbouring seeds' episodes apart.


class Match:
    """Left alone, its first episode is the one that `evaluate` plays first.

    Args:
      observations: those to make, beside the ones that the policy reads.
      measured: record the episode, for `result`.
      engine: the default is Lua if the world has that.
    """

    def __init__(
        self,
        world: World,
        config: WorldConfig,
        policy: Policy,
        seed: int,
        observations: Collection[str],
        measured: bool,
        engine: str | None = None,
    ) -> None:
        self._world, self._config, self._measured = world, config, measured
        self._policy = policy
        engine = engine or world.engines[0]
        purity.check(Experiment(world.name, config), engine, policy)
        needs = policies.needs_of(
            world, config, policy, policies.actor_for(world, config, policy, seed)
        )
        if needs is None and engine == "lua":
            needs = governed.usual_on_lua(world, config)
        self._needs, names = needs, None if needs is None else [*observations, *needs]
        self.env = scenarios.build(
            world,
            config,
            seed,
            names,
            zeros=True,
            all_facts=measured and bool(world.trace_metrics or engine == "jax"),
            options=policy.scenario_options,
            engine=engine,
        )
        self.level, self.focal = self.env.level, config.focal_players
        self.level.redraws = measured  # As in an evaluation.

    @property
    def frame(self) -> int:
        return self.env.live.frame

    def begin(self, episode: int = 0) -> None:
        self.level.episode = episode - 1
        seed = (self.level.seed + _STRIDE * episode) % 2**32
        self.actor = policies.actor_for(self._world, self._config, self._policy, seed)
        state = self.env.first_state(held_out=self._measured)
        self.env.live = LiveEpisode(self.env.env, state, self.actor, self._needs)
        if self._measured:
            self._recorder = Recorder(self._world, self._config, self.env.env, self.actor)

    def step(self, forced: Mapping[int, int], recorded: np.ndarray | None = None) -> np.ndarray:
        """Plays a frame with the actions `forced` by seat, and returns what each seat chose.

        `recorded` actions win over the policies', which another machine may round differently.
        Unless the match is measured, only the focal seats can be forced, and the others' are 0.
        """
        live, focal = self.env.live, list(self.focal)
        assert live.team
        chosen = np.zeros(self.level.num_players, np.intp)
        chosen[focal] = live.propose()
        given = dict(forced if recorded is None else enumerate(recorded.tolist()))
        for place, (seat, own) in enumerate(zip(focal, chosen[focal].tolist(), strict=True)):
            if given.setdefault(seat, own) != own or seat in forced:
                live.team.overruled(place, given[seat])
        seats, actions = list(given), list(given.values())
        chosen[seats] = actions

        def overrule(everybody: np.ndarray) -> np.ndarray:
            chosen[:] = everybody  # The last call has the background's.
            chosen[seats] = actions
            return chosen.copy()

        self.env.advance_focal(chosen[focal], overrule if self._measured else None)
        if self._measured:
            self._recorder.add(chosen[focal], live.transition)
        return chosen

    def result(self) -> EpisodeResult:
        """Returns the metrics of the episode so far, as if it had been meant to end here."""
        config, over = self._config, not self.level.running
        if not over:
            config = config.replaced({"episode_timesteps": self.frame})
        own = self._recorder.result(over, config)
        return episodes.with_reference(self._world, config, [own], self.level.seed, "lua")[0]

    def close(self) -> None:
        self.env.close()
