"""The planner's world model: from the body's state and one step, to its next state and a reward."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from normpot.agents.brain.perception import Inner
from normpot.agents.networks import Weights
from normpot.substrates.survival.vocabulary import FOODS

# A state is health, hunger and pain, from 0 to 1. A step is whether it walks, the harm remembered
# of the cell that it enters, and which food it eats.
STATE, STEP, _HIDDEN = 3, 2 + len(FOODS), 32
SHAPES = {
    **{"first": (STATE + STEP, _HIDDEN), "first_bias": (_HIDDEN,)},
    **{"second": (_HIDDEN, STATE + 1), "second_bias": (STATE + 1,)},
}
_SCALE = 5  # Brings the changes of state to the size of the rewards.
_UPDATES, _BATCH = 1500, 256


def body(inner: Inner) -> list[float]:
    return [inner.health / 100, inner.hunger / 100, inner.pain]


def transition(before: Inner, after: Inner, harm: float | None, ate: bool, reward: float) -> Any:
    """Returns inputs and targets as one row. `harm` is None unless it entered a cell."""
    step = [harm is not None, harm or 0, *(ate and before.carried == food for food in FOODS)]
    changes = [_SCALE * (new - old) for old, new in zip(body(before), body(after), strict=True)]
    return [*body(before), *step, *changes, reward]


def _outputs(weights: Weights, inputs: jax.Array) -> jax.Array:
    hidden = jax.nn.relu(inputs @ weights["first"] + weights["first_bias"])
    return hidden @ weights["second"] + weights["second_bias"]


def predict(weights: Weights, state: jax.Array, step: jax.Array) -> tuple[jax.Array, jax.Array]:
    outputs = _outputs(weights, jnp.concatenate([state, step], axis=-1))
    return jnp.clip(state + outputs[..., :STATE] / _SCALE, 0, 1), outputs[..., STATE]


@jax.jit
def _descend(weights: Weights, batches: jax.Array) -> Weights:
    optimizer = optax.adam(optax.linear_schedule(1e-2, 0, len(batches)))

    def loss(weights: Weights, rows: jax.Array) -> jax.Array:
        inputs, targets = jnp.split(rows, [STATE + STEP], axis=1)
        return ((_outputs(weights, inputs) - targets) ** 2).mean()

    def update(carry: Any, rows: jax.Array) -> Any:
        changes, state = optimizer.update(jax.grad(loss)(carry[0], rows), carry[1])
        return (optax.apply_updates(carry[0], changes), state), None

    fitted: Weights = jax.lax.scan(update, (weights, optimizer.init(weights)), batches)[0][0]
    return fitted


def fit(transitions: Sequence[Sequence[float]], rng: np.random.Generator) -> Weights:
    """Meals are rare and matter most, so each food that was eaten gets a part of every batch."""
    rows = np.array(transitions, np.float32)
    meals = rows[:, STATE + STEP - len(FOODS) : STATE + STEP]
    chances = 1 / len(rows) + (0.2 * meals / np.maximum(meals.sum(axis=0), 1)).sum(
        axis=1, dtype=float
    )
    drawn = rng.choice(len(rows), (_UPDATES, _BATCH), p=chances / chances.sum())
    weights: Any = {
        name: np.float32(0.3 if name == "first" else 0.01) * rng.standard_normal(shape, np.float32)
        for name, shape in SHAPES.items()
    }
    fitted: Weights = _descend(weights, rows[drawn])
    return fitted
