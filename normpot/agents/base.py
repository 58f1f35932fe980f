"""The one protocol of learners, and of the policies that they make."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import acme
import numpy as np
from acme.utils import loggers

from normpot.core import plugins
from normpot.core.agents import Agent, LearnerConfig
from normpot.core.environment import Environment
from normpot.core.errors import InputError
from normpot.core.experiment import Experiment
from normpot.core.policy import Policy
from normpot.core.registry import get_world
from normpot.core.tallies import EpisodeResult, Metrics


@dataclasses.dataclass(frozen=True)
class _OwnPolicy(Policy):
    """What a user's learner returns in place of a `Policy`: any object with these three methods."""

    own: Any

    def check_fits(self, config: Any) -> None:
        self.own.check_fits(config)

    def actor(self, seed: int) -> Any:
        return self.own.actor(seed)

    def stored(self) -> tuple[dict[str, Any], dict[str, Any]]:
        notes, arrays = self.own.stored()
        return notes, arrays


def as_policy(made: object) -> Policy:
    return made if isinstance(made, Policy) else _OwnPolicy(made)


def as_made(policy: Policy) -> object:
    """Undoes `as_policy`."""
    return policy.own if isinstance(policy, _OwnPolicy) else policy


@dataclasses.dataclass(frozen=True)
class Run:
    """One seed of one experiment: all that a learner is given."""

    experiment: Experiment
    seed: int
    workers: int = 1  # Processes that it may use.
    logger: loggers.Logger = dataclasses.field(default_factory=loggers.NoOpLogger)

    @property
    def config(self) -> Any:
        """The world's parameters."""
        return self.experiment.config

    @property
    def settings(self) -> Any:
        """The learner's own."""
        return self.experiment.learner

    @property
    def steps(self) -> int:
        """The budget, in frames of one world."""
        return self.experiment.steps

    @property
    def observations(self) -> tuple[str, ...] | None:
        """What it sees on Lua; None for the scenario's usual observations."""
        usual = get_world(self.experiment.world).players.observations
        return ("RGB", *(usual or ())[1:]) if self.experiment.agent_record.pixels else usual

    def lua_seeds(self, count: int) -> list[int]:
        """Returns one for each world. Evaluation plays `seed` itself, which is never among them."""
        offsets = np.random.default_rng(self.seed).choice(2**32 - 1, count, replace=False) + 1
        return [int(self.seed + offset) % 2**32 for offset in offsets]

    def environment(self) -> Environment:
        """Returns the world to train in. On JAX its functions can be given to `jit` and `vmap`."""
        world = get_world(self.experiment.world)
        if self.experiment.engine == "lua":
            return world.lua.environment(self.config, self.lua_seeds(1)[0], self.observations)
        from normpot.engines.pure.environment import environment_of

        return environment_of(world, self.config, self.experiment.agent_record.view)


class Learner(acme.Learner):
    """An Acme learner that is made from a `Run`, and is stepped until `steps` reaches its budget.

    A subclass writes `step`, which adds the frames that it played to `steps`. It either has
    `weights` and a static `act(weights, observation, key)` for one player, or overrides `policy`
    and `restore_policy`. With Acme's `save` and `restore`, a study resumes it in mid-run.
    """

    Settings: ClassVar[type[LearnerConfig]] = LearnerConfig
    engines: ClassVar[tuple[str, ...]] = ("jax",)  # On which it can train.
    act: ClassVar[Callable[..., Any]]
    weights: Mapping[str, Any]  # Arrays, or dictionaries of them.
    steps = 0

    def policy(self) -> Policy:
        """Returns the policy as it is now. Later steps must not change it."""
        import jax

        from normpot.agents.jax_policy import JaxPolicy

        if not (hasattr(self, "act") and isinstance(getattr(self, "weights", None), Mapping)):
            raise plugins.fault(
                type(self),
                "a learner needs `act` and a dictionary of `weights`, or its own `policy`",
            )
        weights = jax.tree.map(np.array, dict(self.weights))
        if not all(np.isfinite(array).all() for array in jax.tree.leaves(weights)):
            raise plugins.fault(self.step, "training diverged: its weights hold NaN or infinity")
        return JaxPolicy(type(self).act, weights)

    @classmethod
    def restore_policy(cls, notes: Mapping[str, Any], arrays: Mapping[str, Any]) -> Policy:
        """Returns the policy whose `stored` gave these."""
        from normpot.agents.jax_policy import JaxPolicy

        return JaxPolicy.restored(cls.act, notes, arrays)

    def start_from(self, policy: Any, place: int = 0) -> None:
        """Takes a trained policy's weights before the first step, for the run at `place`.

        It raises `InputError` with the reason if they do not fit.
        """
        import jax

        ours, theirs = getattr(self, "weights", None), getattr(policy, "weights", None)
        if ours is None or jax.tree.map(np.shape, dict(ours)) != jax.tree.map(np.shape, theirs):
            raise InputError("its weights do not have the names and shapes of this learner's")
        self.weights = jax.tree.map(jax.numpy.array, theirs)

    def policy_of(self, place: int) -> Policy:
        """Returns the policy of one run of a batch."""
        return as_policy(self.policy())

    def steps_of(self, place: int) -> int:
        """Returns the steps of one run of a batch. `steps` are those of its slowest."""
        return self.steps

    def activity_of(self, place: int) -> np.ndarray | None:
        """Returns a run's mean of the fact `ACTIVITY` over its training, if it keeps that."""
        return None

    def pause_at(self, steps: int) -> None:
        """A run of a batch that has taken so many then waits for the others."""

    def get_variables(self, names: Sequence[str]) -> list[Policy]:
        return [self.policy() for _ in names]

    # A learner that is scored as it learns overrides these three.

    def keep_last(self, count: int) -> None:
        """Says, before training, how many episodes will be scored."""

    def curve_point(self) -> Metrics | None:
        """Returns the metrics since the last point, or None to be scored on held-out episodes."""
        return None

    def last_episodes(self, count: int) -> list[EpisodeResult] | None:
        """Returns the episodes that it ended on, or None to be scored on held-out ones."""
        return None

    @property
    def can_be_saved(self) -> bool:
        return bool(type(self).save is not acme.Learner.save)

    def close(self) -> None:
        """Frees what it holds."""

    @classmethod
    def as_agent(cls) -> Agent:
        """Returns the record under which `normpot.register` lists it."""
        if not (isinstance(cls.Settings, type) and issubclass(cls.Settings, LearnerConfig)):
            raise plugins.fault(cls, "Settings must be a subclass of normpot.LearnerConfig")
        summary = plugins.summary(cls, cls.__name__)
        return Agent(summary, cls, cls.restore_policy, config=cls.Settings, engines=cls.engines)
