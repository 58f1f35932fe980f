"""The base class of every learner."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import acme
import numpy as np
from etils import epy

from normpot.core import plugins
from normpot.core.agents import Agent, LearnerConfig
from normpot.core.config import WorldConfig
from normpot.core.errors import InputError
from normpot.core.policy import Actor, Policy, TrainedPolicy
from normpot.core.tallies import EpisodeResult, Metrics

with epy.lazy_imports():  # Some learners use NumPy alone.
    import jax

    from normpot.agents import jax_policy


@dataclasses.dataclass(frozen=True)
class _OwnPolicy(TrainedPolicy):
    """What a user's learner returns in place of a `Policy`: any object with these three methods."""

    own: Any

    def check_fits(self, config: WorldConfig) -> None:
        self.own.check_fits(config)

    def actor(self, seed: int) -> Actor:
        return self.own.actor(seed)

    def stored(self) -> tuple[dict[str, Any], dict[str, Any]]:
        notes, arrays = self.own.stored()
        return notes, arrays


def as_policy(made: object) -> TrainedPolicy:
    """Returns what a learner has handed out as a `TrainedPolicy`."""
    return made if isinstance(made, TrainedPolicy) else _OwnPolicy(made)


def as_made(policy: Policy) -> object:
    """Undoes `as_policy`."""
    return policy.own if isinstance(policy, _OwnPolicy) else policy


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

    def policy(self) -> TrainedPolicy:
        """Returns the policy as it is now. Later steps must not change it."""
        if not (hasattr(self, "act") and isinstance(getattr(self, "weights", None), Mapping)):
            raise plugins.fault(
                type(self),
                "a learner needs `act` and a dictionary of `weights`, or its own `policy`",
            )
        weights = jax.tree.map(np.array, dict(self.weights))
        if not all(np.isfinite(array).all() for array in jax.tree.leaves(weights)):
            raise plugins.fault(self.step, "training diverged: its weights hold NaN or infinity")
        return jax_policy.JaxPolicy(type(self).act, weights)

    @classmethod
    def restore_policy(cls, notes: Mapping[str, Any], arrays: Mapping[str, Any]) -> TrainedPolicy:
        """Returns the policy whose `stored` gave these."""
        return jax_policy.JaxPolicy.restored(cls.act, notes, arrays)

    def start_from(self, policy: Any, place: int = 0) -> None:
        """Takes a trained policy's weights before the first step, for the run at `place`.

        It raises `InputError` with the reason if they do not fit.
        """
        ours, theirs = getattr(self, "weights", None), getattr(policy, "weights", None)
        if ours is None or jax.tree.map(np.shape, dict(ours)) != jax.tree.map(np.shape, theirs):
            raise InputError("its weights do not have the names and shapes of this learner's")
        self.weights = jax.tree.map(jax.numpy.array, theirs)

    def policy_of(self, place: int) -> TrainedPolicy:
        """Returns the policy of one run of a batch."""
        return as_policy(self.policy())

    def steps_of(self, place: int) -> int:
        """Returns the steps of one run of a batch. `steps` are those of its slowest."""
        return self.steps

    def activity_of(self, place: int) -> np.ndarray | None:
        """Returns a run's mean of the fact `ACTIVITY` over its training, if it keeps that."""
        return None

    def has_spent(self, budgets: Sequence[int]) -> bool:
        """Returns whether each run of a batch has taken at least its own number of steps."""
        return all(self.steps_of(place) >= steps for place, steps in enumerate(budgets))

    def pause_at(self, steps: Sequence[int]) -> None:
        """Makes `advance` pause each run at its own `steps`, until all have come that far."""

    def advance(self) -> None:
        """Trains for a short while, which by default is one `step`."""
        self.step()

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
