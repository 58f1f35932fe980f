"""A plug-in with a game that has a plateau, and a learner whose escape from it is set by hand.

Each of four players gets 1 a round, and 4 more if all of them hunt. A group that hunts with chance
p therefore earns 40 + 160 p⁴ in an episode. That is nearly flat up to p = 0.4, while its number of
hunts, 40 p, rises from the start.
"""

import jax
import jax.numpy as jnp

import normpot


class HuntConfig(normpot.WorldConfig):
    episode_timesteps: int = normpot.parameter(10, "Rounds.", 1, 1000)
    num_players: int = normpot.parameter(4, "Players.", 2, 100)
    muddle: float = normpot.parameter(0.0, "What each loses if only some of them hunt.", 0, 1000)


class Hunt(normpot.JaxEnvironment):
    num_actions = 2

    def reset(self, key):
        return jnp.int32(0)

    def observe(self, state):
        return {"ONE": jnp.ones((self.config.num_players, 1))}

    def step(self, state, actions):
        hunted = actions == 1
        reward = jnp.ones(len(actions)) + 4 * hunted.all()
        reward -= self.config.muddle * (hunted.any() & ~hunted.all())
        return state, normpot.Transition(reward, facts={"hunted": hunted})


normpot.register("hunt")(
    normpot.World(
        summary="Hunt together, or stay at home.",
        rules=normpot.Rules(HuntConfig, jax=normpot.JaxRules(Hunt)),
    )
)


@normpot.register("warden")
class Warden(normpot.Institution):
    """Records the hunts, and pays a token sum so that it counts as active."""

    def step(self, state, facts, key):
        token = jnp.full(len(facts["hunted"]), 0.001)
        return state, normpot.Effects(transfer=token, record={"hunts": facts["hunted"]})


@normpot.register("creeper")
class Creeper(normpot.Algorithm):
    """Starts at p = 0.5, drops to 0, and then rises in a straight line to 1 at `escape` frames."""

    class Settings(normpot.Algorithm.Settings):
        TRACED = ("escape", "slower_apart", "luck")

        num_worlds: int = 1
        rollout_length: int = 10
        escape: float = 1000.0  # Below 100 it is there at once, but gets no further than p = 0.6.
        slower_apart: float = 1.0  # How much longer it takes with a network for each player.
        luck: float = 1.0  # The share of seeds that rise at all.

    def init(self, key):
        return {"p": 0.5}, (0.0, jax.random.uniform(key))

    def act(self, weights, memory, observation):
        logits = jnp.log(jnp.array([1 - weights["p"], weights["p"]]) + 1e-9)
        return normpot.Decision(jnp.tile(logits, (len(memory.action), 1)))

    def update(self, weights, state, trajectory, progress, key):
        settings, frames = self.settings, state[0] + 10
        escape = settings.escape * (1 if settings.shared_weights else settings.slower_apart)
        p = jnp.minimum(frames / escape, jnp.where(escape < 100, 0.6, 1))
        return {"p": p * (state[1] < settings.luck)}, (frames, state[1]), {}
