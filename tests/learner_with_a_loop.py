"""A plug-in with a `Learner` that has a loop of its own: REINFORCE with a linear policy."""

import functools

import jax
import jax.numpy as jnp
import optax

import normpot


def _logits(weights: dict, observation: dict) -> jax.Array:
    return weights["bias"] + sum(seen.ravel() @ weights[name] for name, seen in observation.items())


@normpot.register("own_loop")
class Reinforce(normpot.Learner):
    """REINFORCE with one linear policy for all players."""

    class Settings(normpot.LearnerConfig):
        step_size: float = normpot.parameter(0.1, "Adam's.", 0, 10)
        batch_size: int = normpot.parameter(32, "Episodes in one update.", 2, 10_000)

    @staticmethod
    def act(weights: dict, observation: dict, key: jax.Array) -> jax.Array:
        return jax.random.categorical(key, _logits(weights, observation))

    def __init__(self, run: normpot.Run) -> None:
        self.env, self.settings, self.logger = run.environment(), run.settings, run.logger
        self.key = jax.random.key(run.seed)
        seen, size = self.env.observe(self.env.reset(self.key)), self.env.num_actions
        self.weights = {name: jnp.zeros((rows[0].size, size)) for name, rows in seen.items()}
        self.weights["bias"] = jnp.zeros(size)
        self.adam = optax.scale_by_adam().init(self.weights)

    def step(self) -> None:
        self.key, key = jax.random.split(self.key)
        length = int(self.env.episode_length)
        self.weights, self.adam, frames, mean_return = _update(
            self.env, self.settings, length, self.weights, self.adam, key
        )
        self.steps += int(frames)
        self.logger.write({"steps": self.steps, "return": float(mean_return)})

    def save(self) -> tuple:
        return self.weights, self.adam, self.key

    def restore(self, state: tuple) -> None:
        self.weights, self.adam, self.key = state


def _episode(env: normpot.JaxEnvironment, length: int, weights: dict, key: jax.Array) -> tuple:
    """Returns each player's return and the log probability of its actions, and the frames."""

    def frame(carry: tuple, key: jax.Array) -> tuple:
        state, playing = carry
        logits = jax.vmap(_logits, (None, 0))(weights, env.observe(state))
        actions = jax.random.categorical(key, logits)
        state, step = env.step(state, actions)
        chosen = jax.nn.log_softmax(logits)[jnp.arange(len(actions)), actions]
        goes_on = playing & ~(jnp.all(step.terminated) | step.truncated)
        return (state, goes_on), (step.reward * playing, chosen * playing, playing)

    keys = jax.random.split(key, 1 + length)
    _, frames = jax.lax.scan(frame, (env.reset(keys[0]), True), keys[1:])
    return jax.tree.map(lambda each: each.sum(axis=0), frames)


@functools.partial(jax.jit, static_argnums=(1, 2))
def _update(
    env: normpot.JaxEnvironment,
    settings: Reinforce.Settings,
    length: int,
    weights: dict,
    adam: optax.OptState,
    key: jax.Array,
) -> tuple:
    def objective(weights: dict) -> tuple:
        play = functools.partial(_episode, env, length, weights)
        returns, chosen, frames = jax.vmap(play)(jax.random.split(key, settings.batch_size))
        return ((returns - returns.mean()) * chosen).mean(), (frames.sum(), returns.mean())

    gradient, (frames, mean_return) = jax.grad(objective, has_aux=True)(weights)
    steps, adam = optax.scale_by_adam().update(gradient, adam)
    weights = jax.tree.map(lambda weight, step: weight + settings.step_size * step, weights, steps)
    return weights, adam, frames, mean_return
