"""An algorithm with its weights, acting for the focal players, and the Acme actor of that."""

import dataclasses
import functools
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple, Self

import acme
import jax
import jax.numpy as jnp
import numpy as np

from normpot.agents.acting import action_key, decide, has_masks, sample, within
from normpot.agents.algorithm import FORBIDDEN, Algorithm, AlgorithmSpec, Memory, Tree
from normpot.agents.networks import OFFSETS, Observations
from normpot.agents.teams import Team
from normpot.core import action_masks
from normpot.core.action_masks import ACTION_MASK
from normpot.core.config import WorldConfig
from normpot.core.environment import Array
from normpot.core.errors import InputError
from normpot.core.policy import TrainedPolicy
from normpot.engines.lab2d.builder import Stacked
from normpot.engines.pure.packing import Layout, Packed, layout_of


def _by_name(weights: Tree) -> dict[str, Any]:
    leaves = jax.tree.leaves_with_path(weights)
    return {
        jax.tree_util.keystr(path, simple=True, separator="/") or "weights": leaf
        for path, leaf in leaves
    }


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class AlgorithmPolicy(TrainedPolicy):
    compiles = True

    algorithm: Algorithm
    weights: Tree  # With a leading axis: one network for all players, or one for each.
    # The inputs that were all zero in training stay so, even where the world offers them.
    observation_mask: dict[str, Any]
    # The players from one place up to another draw evenly from so many actions. It is always
    # there, so that playing with and without compiles once.
    at_random: tuple[tuple[int, int], int] = ((0, 0), 1)

    @property
    def num_networks(self) -> int:
        return len(jax.tree.leaves(self.weights)[0])

    @property
    def num_seats(self) -> int:
        return self.num_networks

    @property
    def input_shapes(self) -> dict[str, tuple[int, ...]]:
        return dict(self.algorithm.spec.inputs)

    @property
    def observations(self) -> tuple[str, ...]:
        return tuple(name for name, _ in self.algorithm.spec.inputs if self.observation_mask[name])

    def check_fits(self, config: WorldConfig) -> None:
        self.check_seats(len(config.focal_players))

    def for_seats(self, numbers: Sequence[int]) -> Self:
        if self.num_networks == 1:
            return self
        chosen = np.array(numbers) % self.num_networks
        weights = jax.tree.map(lambda stack: stack[chosen], self.weights)
        return dataclasses.replace(self, weights=weights)

    def without(self, withheld: Collection[str]) -> Self:
        observation_mask = {
            name: shown & (name not in withheld) for name, shown in self.observation_mask.items()
        }
        return dataclasses.replace(self, observation_mask=observation_mask)

    def random_in(self, places: range, num_actions: int) -> Self:
        return dataclasses.replace(self, at_random=((places.start, places.stop), num_actions))

    def resized(self, spec: AlgorithmSpec) -> Self:
        """Returns it with the institutions' inputs and actions of `spec`. New ones are idle."""
        if spec == self.algorithm.spec:
            return self
        return dataclasses.replace(
            self,
            algorithm=type(self.algorithm)(self.algorithm.settings, spec),
            weights=self.algorithm.resized(self.weights, spec),
            observation_mask={k: self.observation_mask.get(k, np.False_) for k, _ in spec.inputs},
        )

    def check_seats(self, count: int) -> None:
        if not count or self.num_networks not in (1, count):
            raise InputError(
                f"the checkpoint has {self.num_networks} network(s) but there are {count} focal "
                "player(s); seat as many as it was trained with"
            )

    def actor(self, seed: int) -> "PolicyActor":
        return PolicyActor(self, seed)

    def stored(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return self.algorithm.stored() | {"observations": self.observations}, _by_name(self.weights)

    @classmethod
    def restored(
        cls, kind: type[Algorithm], notes: Mapping[str, Any], arrays: Mapping[str, Any]
    ) -> Self:
        algorithm = kind.restored(notes)
        shapes = algorithm.weight_shapes()
        stacks = [arrays[name] for name in _by_name(shapes)]
        for (name, like), stack in zip(_by_name(shapes).items(), stacks, strict=True):
            if stack.shape != (len(stacks[0]), *like.shape) or not np.isfinite(stack).all():
                raise ValueError(f"the weights {name!r} are malformed")
        observation_mask = {
            name: np.bool_(name in notes["observations"]) for name, _ in algorithm.spec.inputs
        }
        return cls(
            algorithm, jax.tree.unflatten(jax.tree.structure(shapes), stacks), observation_mask
        )

    def init(self, count: int) -> Memory:
        return self.algorithm.initial_memory(count)

    def remember(self, memory: Memory, reward: jax.Array) -> Memory:
        return memory._replace(reward=reward)

    def act(self, memory: Memory, seen: Observations, key: jax.Array) -> tuple[jax.Array, Memory]:
        """Samples an action for each of F players. The caller adds the reward to the memory."""
        count, groups = len(memory.action), self.num_networks
        inputs = {
            name: seen[name] * self.observation_mask[name]
            if name in seen
            else jnp.zeros((count, *shape))
            for name, shape in self.algorithm.spec.inputs
        }
        inputs |= {name: seen[name] for name in (OFFSETS, ACTION_MASK) if name in seen}
        if ACTION_MASK in seen:  # The world may have more actions than it trained with, or fewer.
            own = np.arange(self.algorithm.spec.num_actions)
            inputs = dict(action_masks.renumbered(inputs, own * (own < seen[ACTION_MASK].shape[1])))
        grouped = jax.tree.map(
            lambda leaf: leaf.reshape(groups, count // groups, *leaf.shape[1:]), (memory, inputs)
        )
        logits, _, hidden = decide(self.algorithm, self.weights, *grouped)
        (places, num_actions), logits = self.at_random, logits.reshape(count, -1)
        even = jnp.where(np.arange(logits.shape[1]) < num_actions, 0, FORBIDDEN)
        logits = jnp.where(within(places, count)[:, None], even, logits)
        actions = sample(logits, jax.random.uniform(key, (count,)), has_masks(seen))
        hidden = jax.tree.map(lambda new, old: new.reshape(old.shape), hidden, memory.hidden)
        return actions, Memory(hidden, actions, memory.reward)


class _Frame(NamedTuple):
    seen: Observations
    reward: Array  # The last frame's.
    moment: Array  # uint32[3]: the seed, the episode and the frame.


@jax.jit
def _act(
    packed_policy: Packed, packed_memory: Packed, packed_frame: Packed
) -> tuple[Packed, Array]:
    policy, frame = packed_policy.unpacked(), packed_frame.unpacked()
    memory = policy.remember(packed_memory.unpacked(), frame.reward)
    actions, memory = policy.act(memory, frame.seen, action_key(*frame.moment))
    return Packed.of(memory), actions


class PolicyActor(Team):
    """Samples from a trained policy. Given a `source`, `update` fetches its latest weights."""

    def __init__(
        self, policy: AlgorithmPolicy, seed: int = 0, source: acme.VariableSource | None = None
    ):
        self.needs = self._inputs = policy.observations
        self._policy, self._seed, self._source = policy, seed, source
        self._episode, self._frame = -1, 0

    @functools.cached_property
    def _on_device(self) -> Packed:
        packed: Packed = jax.device_put(Packed.on_host(jax.device_get(self._policy)))
        return packed

    def begin(self, seen: Stacked) -> None:
        count = len(seen["REWARD"])
        self._policy.check_seats(count)
        for name, shape in self._policy.algorithm.spec.inputs:
            if name in self._inputs and np.shape(seen.get(name, []))[1:] != shape:
                raise InputError(
                    f"the policy needs the observation {name} with shape {shape}; build the "
                    "scenario with the parameters that it was trained with"
                )
        self._memory = jax.device_put(Packed.on_host(jax.device_get(self._policy.init(count))))
        self._reward, self._episode, self._frame = np.zeros(count), self._episode + 1, 0
        self._layout: Layout | None = None

    def _shown(self, seen: Stacked) -> Stacked:
        """Returns what the network gets. A subclass may add `OFFSETS`."""
        return {**{name: seen[name] for name in self._inputs}, **action_masks.only(seen)}

    def act(self, seen: Stacked) -> Any:
        moment = np.array([self._seed, self._episode, self._frame], np.uint32)
        frame = _Frame(self._shown(seen), self._reward, moment)
        self._layout, self._frame = self._layout or layout_of(frame), self._frame + 1
        packed = Packed.on_host(frame, self._layout)
        self._memory, actions = _act(self._on_device, self._memory, packed)
        return np.asarray(actions)

    def learn(self, seen: Stacked, last: bool) -> None:
        self._reward = np.asarray(seen["REWARD"], float)

    def update(self, wait: bool = False) -> None:
        if self._source:
            (self._policy,) = self._source.get_variables(["policy"])
            self.__dict__.pop("_on_device", None)
