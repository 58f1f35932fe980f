"""The settings of the built-in algorithms. A world may have other defaults."""

import dataclasses
import math
from collections.abc import Collection, Mapping
from typing import Any, ClassVar, Self

from normpot.core.agents import AlgorithmConfig
from normpot.core.config import WorldConfig
from normpot.core.errors import InputError
from normpot.core.idle import Idle
from normpot.core.parameters import parameter

SHARED, OWN, CENTRAL = "shared", "own", "central"
OF_THE_INPUTS = ("whiten_pixels", "pool_far_cells")  # Trained weights fit one choice of these.


def check_same_inputs(ours: object, trained: object) -> None:
    """Raises `InputError` unless two networks, or their settings, have the same first layer."""
    for name in ("hidden_size", *OF_THE_INPUTS):
        if (theirs := getattr(trained, name)) != getattr(ours, name):
            raise InputError(f"keep {name} at {str(theirs).lower()}")


@dataclasses.dataclass(frozen=True)
class NetworkConfig(AlgorithmConfig):
    """What PPO and PQN have in common.

    The defaults here are Normative Harvest's. Melting Pot's substrates have their own, in
    `worlds/stock/learner_defaults.py` and `worlds/dilemmas/levels.py`.
    """

    TRACED: ClassVar[tuple[str, ...]] = (
        "learning_rate",
        "discount",
        "first_discount",
        "max_gradient_norm",
    )

    epochs: int = parameter(1, "Passes over each rollout.", 1, 100)
    minibatches: int = parameter(4, "Gradient steps in a pass; must divide num_worlds.", 1, 1024)
    learning_rate: float = parameter(4e-3, "Adam's first step size; it falls linearly to 0.", 0, 1)
    discount: float = parameter(0.98, "γ.", 0, 1)
    first_discount: float | None = parameter(
        None, "γ at the start. It reaches discount after a fifth of the budget.", 0, 1
    )
    max_gradient_norm: float = parameter(0.5, "Gradients are scaled down to this.", 1e-6, 1e6)
    hidden_size: int = parameter(64, "Units in each hidden layer.", 1, 4096)
    normalize_returns: bool = parameter(False, "Divide rewards by the spread of the returns.")
    whiten_pixels: bool = parameter(False, "On pixels: weigh a cell's look by how rare it is.")
    pool_far_cells: bool = parameter(False, "On symbols: sum a view's far cells in blocks.")
    critic: str = parameter(
        SHARED,
        "It shares the policy's layers; has its own, and a memory of rewards; or also sees the "
        "world's state and all focal players' views (MAPPO).",
        choices=(SHARED, OWN, CENTRAL),
    )

    @property
    def relative_size(self) -> float:
        """The first layer does most of the work, so the work grows in step with the units."""
        return self.hidden_size / 64

    def fitted(self, world: WorldConfig, steps: int, given: Collection[str]) -> tuple[Self, int]:
        """The default number of minibatches gives way to the number of worlds."""
        minibatches = math.gcd(self.num_worlds, self.minibatches)
        if "minibatches" in given and minibatches != self.minibatches:
            raise InputError(
                f"minibatches ({self.minibatches}) must divide num_worlds ({self.num_worlds})"
            )
        return dataclasses.replace(self, minibatches=minibatches), steps

    def continuing(self, stored: Mapping[str, Any] | None, given: Collection[str]) -> Self:
        """Returns the settings for continued training, in which the discount has no warm-up."""
        own: dict[str, Any] = {"first_discount": None}
        if stored is not None:
            own |= {name: stored.get(name, False) for name in OF_THE_INPUTS}
        return self.replaced({name: own[name] for name in own if name not in given})

    def check_continues(self, before: Self, several_players: bool) -> None:
        check_same_inputs(self, before)
        super().check_continues(before, several_players)


@dataclasses.dataclass(frozen=True)
class PPOConfig(NetworkConfig):
    TRACED = (
        *("gae_lambda", "value_lambda", "clip_epsilon"),
        *("entropy_cost", "barrier_cost", "value_cost"),
    )

    gae_lambda: float = parameter(0.6, "λ of the advantage estimate.", 0, 1, needs="discount")
    value_lambda: float | None = parameter(
        None, "λ of the critic's targets. Default: gae_lambda.", 0, 1, needs="discount"
    )
    clip_epsilon: float = parameter(0.2, "How far a step may move a probability ratio.", 0, 10)
    entropy_cost: float = parameter(
        0.02, "First weight of the entropy bonus; it falls to 0.", 0, 10
    )
    barrier_cost: float = parameter(0.04, "The same for the bonus that keeps actions alive.", 0, 10)
    value_cost: float = parameter(0.25, "Weight of the value loss.", 0, 100)


@dataclasses.dataclass(frozen=True)
class PQNConfig(NetworkConfig):
    IDLE = (
        *NetworkConfig.IDLE,
        Idle(
            ("exploration_share",),
            "with continue_from, which starts at final_epsilon",
            lambda _, training: "continue_from" in training.given,
        ),
    )

    TRACED = ("q_lambda", "final_epsilon", "exploration_share")

    q_lambda: float = parameter(0.65, "λ of the Q(λ) targets.", 0, 1, needs="discount")
    final_epsilon: float = parameter(
        0.05, "Chance of a random action once it has explored, and in evaluation.", 0, 1
    )
    exploration_share: float = parameter(
        0.3, "Share of the budget over which that chance falls from 1.", 1e-6, 1
    )
