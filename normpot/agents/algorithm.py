"""What a learning algorithm is: three pure functions, which one collector feeds on either engine.

Shapes: T frames; B players, one or more from each world; A actions.
"""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from normpot.core import plugins, traced
from normpot.core.agents import AlgorithmConfig
from normpot.core.environment import Observations
from normpot.core.errors import InputError

Tree = Any  # Arrays, or any nesting of them that JAX knows.
Inputs = tuple[tuple[str, tuple[int, ...]], ...]  # Each observation's name and shape.
FORBIDDEN = -1e4  # The logit of a masked action.


def masked_logits(logits: jax.Array, is_open: jax.Array) -> jax.Array:
    """Returns logits that give the open actions all the probability, in the same proportions."""
    finite = jnp.maximum(logits, -1e30)
    best = finite.max(axis=-1, keepdims=True, where=is_open, initial=-jnp.inf)
    return jnp.where(is_open, finite - jax.lax.stop_gradient(best), FORBIDDEN)


class Memory(NamedTuple):
    """What players carry from frame to frame. It starts afresh in each episode."""

    hidden: Tree  # [B, ...] The algorithm's own.
    action: jax.Array  # [B] The last action, or -1.
    reward: jax.Array  # [B] The last reward.


class Decision(NamedTuple):
    """What `act` returns. The collector draws the actions."""

    logits: jax.Array  # [B, A] Log probabilities, but for a constant.
    extras: Tree = None  # [B, ...] Such as values. They come back in the `Trajectory`.
    hidden: Tree = None  # [B, ...] For the next frame's `Memory`.


class Trajectory(NamedTuple):
    """Consecutive frames of the players of one network. No episode starts inside it."""

    memory: Memory  # [B] Before the first frame.
    observation: Observations  # [T, B, ...]
    action: jax.Array  # [T, B]
    log_probability: jax.Array  # [T, B] Of that action.
    reward: jax.Array  # [T, B] With transfers and shaping.
    valid: jax.Array  # bool[T, B] False after the episode's end.
    in_play: jax.Array | None  # As `acted`; None if the world never takes anybody out.
    # These also cover the state after the last frame.
    terminated: jax.Array  # bool[T + 1, B] Nothing more can be earned. A cut-off is not that.
    extras: Tree  # [T + 1, B, ...]
    last_observation: Observations  # [B, ...]
    # For an algorithm that `is_central`.
    global_state: Tree = None  # float[T + 1, B, K] Of each player's world. It may be empty.
    all_extras: Tree = None  # [T + 1, W, F, ...] Those of all F focal players of the W worlds.
    # bool[T, B, A] The actions that were open, or None if all always are. See `masked`.
    action_mask: jax.Array | None = None

    def masked(self, logits: jax.Array) -> jax.Array:
        """Returns logits [T, B, A] as the actions were drawn from them: without the masked ones."""
        return logits if self.action_mask is None else masked_logits(logits, self.action_mask)

    @property
    def acted(self) -> jax.Array:
        """bool[T, B]: false while the player was removed or timed out."""
        return jnp.ones_like(self.valid) if self.in_play is None else self.in_play


@dataclasses.dataclass(frozen=True)
class AlgorithmSpec:
    """What one player sees and can do."""

    inputs: Inputs
    num_actions: int
    added_inputs: tuple[str, ...] = ()  # Those of the inputs that come from institutions.
    added_actions: int = 0  # Likewise. They come last.
    # Returns the factors by which the world suggests to scale each observation.
    input_scale: Callable[[], Mapping[str, Any]] | None = None
    num_focal: int = 1  # In training.
    global_state_size: int = 0

    @classmethod
    def covering(cls, specs: Sequence["AlgorithmSpec"]) -> "AlgorithmSpec":
        """Returns the spec with all the inputs and actions of these, in one world."""
        return dataclasses.replace(
            max(specs, key=lambda spec: spec.num_actions),
            inputs=tuple(sorted({one for spec in specs for one in spec.inputs})),
            added_inputs=tuple(sorted({name for spec in specs for name in spec.added_inputs})),
        )


class Algorithm:
    """The base class of a learner whose worlds normpot plays for it.

    A subclass writes `init`, `act` and `update` in `jax.numpy`, for one network's players.
    They are compiled, with `self.settings` and `self.spec` as constants. Only the settings that
    `Settings.TRACED` names are arrays there, so that runs which differ in those share one program.
    normpot collects the frames, and batches, saves, resumes and evaluates the runs.
    """

    Settings: ClassVar[type[AlgorithmConfig]] = AlgorithmConfig

    def __init_subclass__(cls) -> None:
        traced.register(cls, "settings", lambda one: cls.__init__(one, one.settings, one.spec))

    def __init__(self, settings: Any, spec: AlgorithmSpec) -> None:
        self.settings, self.spec = settings, spec

    def __eq__(self, other: object) -> bool:
        """Equal algorithms share their compiled code."""
        return isinstance(other, Algorithm) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    @property
    def _identity(self) -> tuple[object, ...]:
        return type(self), self.settings, self.spec

    @property
    def is_central(self) -> bool:
        """Says whether `update` reads more than its own players' frames."""
        return False

    def init(self, key: jax.Array) -> tuple[Tree, Tree]:
        """Returns the weights, which a checkpoint keeps, and a state such as the optimiser's."""
        raise plugins.fault(type(self), f"{type(self).__name__} has no init(key)")

    def act(self, weights: Tree, memory: Memory, observation: Observations) -> Decision:
        """Decides how B players act in one frame.

        Args:
          weights: what `init` or `update` returned.
          memory: the players' last actions and rewards, and the algorithm's own `hidden`.
          observation: arrays [B, ...] by name.

        Returns:
          The logits [B, A], from which normpot draws the actions, and anything to keep.
        """
        raise plugins.fault(type(self), f"{type(self).__name__} has no act(weights, memory, ...)")

    def act_with_mask(
        self, weights: Tree, memory: Memory, observation: Observations, action_mask: jax.Array
    ) -> Decision:
        """Takes the place of `act` where actions are masked. normpot never draws a masked one.

        An algorithm that must know the open actions, as to pick the best of them, writes this too.

        Args:
          weights: as in `act`.
          memory: as in `act`.
          observation: as in `act`.
          action_mask: bool[B, A], true for the open actions.

        Returns:
          What `act` does.
        """
        return self.act(weights, memory, observation)

    def update(
        self,
        weights: Tree,
        state: Tree,
        trajectory: Trajectory,
        progress: jax.Array,
        key: jax.Array,
    ) -> tuple[Tree, Tree, Mapping[str, jax.Array]]:
        """Learns from one trajectory.

        Args:
          weights: those with which the trajectory was played.
          state: what `init` or the last `update` returned beside them.
          trajectory: T frames of this network's B players.
          progress: the share of the budget that is spent, from 0 to 1.
          key: a JAX key for this update.

        Returns:
          The next weights and state, in the same shapes, and numbers to log by name.
        """
        raise plugins.fault(type(self), f"{type(self).__name__} has no update(weights, state, ...)")

    def initial_hidden(self, count: int) -> Tree:
        """Returns `Memory.hidden` for `count` players at the start of an episode."""
        return None

    def initial_memory(self, count: int) -> Memory:
        return Memory(self.initial_hidden(count), jnp.full(count, -1, jnp.int32), jnp.zeros(count))

    def for_evaluation(self, weights: Tree) -> Tree:
        """Returns the weights with which a policy is scored and saved, at any point in training.

        An algorithm that explores on a schedule removes that exploration here.
        """
        return weights

    def continued(self, weights: Tree, trained: "Algorithm") -> Tree:
        """Takes the weights of a `trained` algorithm, and returns this one's to start from.

        It raises `InputError` with the reason if they do not fit.
        """
        shapes = (jax.tree.map(np.shape, one) for one in (weights, self.weight_shapes()))
        if type(trained) is not type(self) or next(shapes) != next(shapes):
            raise InputError("its weights do not have the names and shapes of this learner's")
        return weights

    def resized(self, weights: Tree, spec: AlgorithmSpec) -> Tree:
        """Returns its weights as they would be with the institutions' inputs and actions of `spec`.

        Only an algorithm whose record says that it `resizes` is asked for a different spec.
        """
        assert spec == self.spec
        return weights

    def weight_shapes(self) -> Tree:
        return jax.eval_shape(self.init, jax.random.key(0))[0]

    def stored(self) -> dict[str, Any]:
        """Returns, as JSON, what `restored` needs for it to act."""
        spec = {"inputs": self.spec.inputs, "num_actions": self.spec.num_actions}
        return spec | {"settings": self.settings.as_dict()}

    @classmethod
    def restored(cls, notes: Mapping[str, Any]) -> Self:
        inputs = tuple((name, tuple(shape)) for name, shape in notes["inputs"])
        return cls(cls.Settings.of(notes["settings"]), AlgorithmSpec(inputs, notes["num_actions"]))
