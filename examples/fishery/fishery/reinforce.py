"""REINFORCE (Williams, 1992) with a linear policy. Each player follows its own return."""

import math

import jax
import jax.numpy as jnp
import optax

import normpot


def _logits(weights: dict, observation: dict, leading: tuple[int, ...]) -> jax.Array:
    inputs = (seen.reshape(*leading, -1) @ weights[name] for name, seen in observation.items())
    return weights["bias"] + sum(inputs)


@normpot.register("reinforce")
class Reinforce(normpot.Algorithm):
    """REINFORCE with a linear policy."""

    class Settings(normpot.Algorithm.Settings):
        TRACED = ("step_size",)  # So that a sweep over it compiles once.

        step_size: float = normpot.parameter(0.1, "Adam's.", 0, 10)
        num_worlds: int = normpot.parameter(32, "Episodes in one update.", 2, 10_000)
        rollout_length: int = normpot.parameter(50, "The most frames of a return.", 1, 10_000)

    def init(self, key: jax.Array) -> tuple:
        size = self.spec.num_actions
        weights = {name: jnp.zeros((math.prod(shape), size)) for name, shape in self.spec.inputs}
        weights["bias"] = jnp.zeros(size)
        return weights, optax.scale_by_adam().init(weights)

    def act(self, weights: dict, memory: normpot.Memory, observation: dict) -> normpot.Decision:
        return normpot.Decision(_logits(weights, observation, memory.action.shape))

    def update(
        self,
        weights: dict,
        adam: optax.OptState,
        trajectory: normpot.Trajectory,
        progress: jax.Array,
        key: jax.Array,
    ) -> tuple:
        returns = (trajectory.reward * trajectory.valid).sum(axis=0)

        def objective(weights: dict) -> jax.Array:
            logits = _logits(weights, trajectory.observation, trajectory.action.shape)
            logits = trajectory.masked(logits)  # An institution may forbid some actions.
            chosen = -optax.softmax_cross_entropy_with_integer_labels(logits, trajectory.action)
            return ((returns - returns.mean()) * (chosen * trajectory.valid).sum(axis=0)).mean()

        steps, adam = optax.scale_by_adam().update(jax.grad(objective)(weights), adam)
        rate = self.settings.step_size
        weights = jax.tree.map(lambda weight, step: weight + rate * step, weights, steps)
        return weights, adam, {"return": returns.mean()}
