"""An algorithm with its weights, acting for the focal players."""

import dataclasses
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from normpot.agents.algorithm import Algorithm, Decision, Memory, Tree
from normpot.agents.networks import OFFSETS, Observations, allowed
from normpot.core import plugins, purity, random_keys
from normpot.core.config import WorldConfig
from normpot.core.errors import InputError

_ACTING = 0xAC7


def each(function: Callable[..., Any], count: int) -> Callable[..., Any]:
    """`vmap` over a leading axis of length `count`. A batch of one compiles as no batch."""
    if count > 1:
        return jax.vmap(function)

    def single(*args: Any) -> Any:
        result = function(*jax.tree.map(lambda leaf: leaf[0], args))
        return jax.tree.map(lambda leaf: leaf[None], result)

    return single


def sample(logits: jax.Array, uniform: jax.Array, masked: bool = False) -> jax.Array:
    """Draws actions by the inverse distribution function, from one uniform number each."""
    below = jnp.cumsum(jax.nn.softmax(logits), axis=-1)[..., :-1]
    action = (below <= uniform[..., None]).sum(axis=-1)
    if masked:  # Rounding leaves a masked last action one chance in some millions.
        drawn = jnp.take_along_axis(logits, action[..., None], axis=-1)[..., 0]
        action = jnp.where(allowed(drawn), action, logits.argmax(axis=-1))
    return action


def log_probability(logits: jax.Array, action: jax.Array) -> jax.Array:
    return (jax.nn.log_softmax(logits) * jax.nn.one_hot(action, logits.shape[-1])).sum(axis=-1)


def decide(algorithm: Algorithm, weights: Tree, memory: Memory, seen: Observations) -> Decision:
    """Calls `act` for each network. Every argument and result has a leading axis of networks."""

    def checked(weights: Tree, memory: Memory, seen: Observations) -> Decision:
        with purity.drawing_only_from_keys(algorithm.act):
            decision = algorithm.act(weights, memory, seen)
        shape = len(memory.action), algorithm.spec.num_actions
        if not isinstance(decision, Decision):
            raise plugins.fault(algorithm.act, "act must return a normpot.Decision")
        if jnp.shape(decision.logits) != shape:
            found = f"the logits have shape {jnp.shape(decision.logits)}, but need {shape}"
            raise plugins.fault(algorithm.act, f"{found}: players by actions")
        return decision

    decisions: Decision = each(checked, len(memory.action))(weights, memory, seen)
    return decisions


def _by_name(weights: Tree) -> dict[str, Any]:
    leaves = jax.tree.leaves_with_path(weights)
    return {
        jax.tree_util.keystr(path, simple=True, separator="/") or "weights": leaf
        for path, leaf in leaves
    }


def action_key(seed: Any, episode: Any, frame: Any) -> jax.Array:
    """The key for one frame's actions in evaluation."""
    key = random_keys.of(seed, episode)
    return jax.random.fold_in(jax.random.fold_in(key, _ACTING), frame)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class Policy:
    algorithm: Algorithm
    weights: Tree  # With a leading axis: one network for all players, or one for each.
    # The inputs that were all zero in training stay so, even where the world offers them.
    heeds: dict[str, Any]

    @property
    def num_networks(self) -> int:
        return len(jax.tree.leaves(self.weights)[0])

    num_seats = num_networks

    @property
    def observations(self) -> tuple[str, ...]:
        """The observations that it needs."""
        return tuple(name for name, _ in self.algorithm.spec.inputs if self.heeds[name])

    def check_fits(self, config: WorldConfig) -> None:
        self.check_seats(len(config.focal_players))

    def for_seats(self, numbers: Sequence[int]) -> Self:
        """Returns a policy whose players are the ones with these numbers, which wrap around."""
        if self.num_networks == 1:
            return self
        chosen = np.array(numbers) % self.num_networks
        weights = jax.tree.map(lambda stack: stack[chosen], self.weights)
        return dataclasses.replace(self, weights=weights)

    def without(self, withheld: Collection[str]) -> Self:
        """Returns the same policy, which sees zeros in place of these observations."""
        heeds = {name: heeded & (name not in withheld) for name, heeded in self.heeds.items()}
        return dataclasses.replace(self, heeds=heeds)

    def check_seats(self, count: int) -> None:
        if not count or self.num_networks not in (1, count):
            raise InputError(
                f"the checkpoint has {self.num_networks} network(s) but there are {count} focal "
                "player(s); seat as many as it was trained with"
            )

    def actor(self, seed: int) -> Any:
        from normpot.agents.actor import PolicyActor  # It imports this module.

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
        heeds = {name: np.bool_(name in notes["observations"]) for name, _ in algorithm.spec.inputs}
        return cls(algorithm, jax.tree.unflatten(jax.tree.structure(shapes), stacks), heeds)

    def initial_memory(self, count: int) -> Memory:
        return self.algorithm.initial_memory(count)

    def remember(self, memory: Memory, reward: jax.Array) -> Memory:
        return memory._replace(reward=reward)

    def act(self, memory: Memory, seen: Observations, key: jax.Array) -> tuple[jax.Array, Memory]:
        """Samples an action for each of F players. The caller adds the reward to the memory."""
        count, groups = len(memory.action), self.num_networks
        inputs = {
            name: seen[name] * self.heeds[name] if name in seen else jnp.zeros((count, *shape))
            for name, shape in self.algorithm.spec.inputs
        }
        if masked := OFFSETS in seen:
            inputs[OFFSETS] = seen[OFFSETS]
        grouped = jax.tree.map(
            lambda leaf: leaf.reshape(groups, count // groups, *leaf.shape[1:]), (memory, inputs)
        )
        logits, _, hidden = decide(self.algorithm, self.weights, *grouped)
        actions = sample(logits.reshape(count, -1), jax.random.uniform(key, (count,)), masked)
        hidden = jax.tree.map(lambda new, old: new.reshape(old.shape), hidden, memory.hidden)
        return actions, Memory(hidden, actions, memory.reward)
