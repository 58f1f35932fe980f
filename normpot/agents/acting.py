"""How actions are drawn from an algorithm's decisions, in training and in evaluation."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from normpot.agents.algorithm import Algorithm, Decision, Memory, Tree, masked_logits
from normpot.agents.networks import OFFSETS, Observations, allowed
from normpot.core import action_masks, plugins, random_keys
from normpot.core.action_masks import ACTION_MASK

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


def has_masks(seen: Observations) -> bool:
    """Returns whether these observations may shut out some actions."""
    return ACTION_MASK in seen or OFFSETS in seen


def log_probability(logits: jax.Array, action: jax.Array) -> jax.Array:
    return (jax.nn.log_softmax(logits) * jax.nn.one_hot(action, logits.shape[-1])).sum(axis=-1)


def decide(algorithm: Algorithm, weights: Tree, memory: Memory, seen: Observations) -> Decision:
    """Calls `act` for each network. Every argument and result has a leading axis of networks."""

    def checked(weights: Tree, memory: Memory, seen: Observations) -> Decision:
        inputs, is_open = action_masks.without(seen), seen.get(ACTION_MASK, 0) > 0
        if ACTION_MASK in seen:
            decision = algorithm.act_with_mask(weights, memory, inputs, is_open)
        else:
            decision = algorithm.act(weights, memory, inputs)
        shape = len(memory.action), algorithm.spec.num_actions
        if not isinstance(decision, Decision):
            raise plugins.fault(algorithm.act, "act must return a normpot.Decision")
        if jnp.shape(decision.logits) != shape:
            found = f"the logits have shape {jnp.shape(decision.logits)}, but need {shape}"
            raise plugins.fault(algorithm.act, f"{found}: players by actions")
        if ACTION_MASK not in seen:
            return decision
        return decision._replace(logits=masked_logits(decision.logits, is_open))

    decisions: Decision = each(checked, len(memory.action))(weights, memory, seen)
    return decisions


def episode_key(seed: Any, episode: Any) -> jax.Array:
    """The key for an episode's actions in evaluation. Each frame's number is folded into it."""
    return jax.random.fold_in(random_keys.of(seed, episode), _ACTING)


def action_key(seed: Any, episode: Any, frame: Any) -> jax.Array:
    """The key for one frame's actions in evaluation."""
    return jax.random.fold_in(episode_key(seed, episode), frame)


def within(places: tuple[int, int], count: int) -> jax.Array:
    """Returns bool[count]: true from the first of `places` up to the second."""
    return (jnp.arange(count) >= places[0]) & (jnp.arange(count) < places[1])
