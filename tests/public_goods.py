"""A plug-in with a public-goods game, whose equilibria are known on paper.

In each round a player keeps its endowment of 1, or gives it. What is given is doubled and shared
among all four, so giving costs the giver 0.5 and brings each of the others 0.5. A fine above 0.5
for keeping makes giving dominant.
"""

import jax
import jax.numpy as jnp

import normpot

PLAYERS, ROUNDS = 4, 10


class PublicGoodsConfig(normpot.WorldConfig):
    episode_timesteps: int = normpot.parameter(ROUNDS, "Rounds.", 1, 1000)
    num_players: int = normpot.parameter(PLAYERS, "Players.", 2, 100)
    multiplier: float = normpot.parameter(2.0, "Of what is given.", 0, 100)
    seasons: bool = normpot.parameter(False, "In every second round, what is given is lost.")


class PublicGoods(normpot.JaxEnvironment):
    num_actions = 2

    def reset(self, key):
        return jnp.int32(0)

    def observe(self, state):
        return {"ONE": jnp.ones((self.config.num_players, 1))}

    def step(self, state, actions):
        gave = actions == 1
        facts, multiplier = {"gave": gave, "kept": ~gave}, self.config.multiplier
        if self.config.seasons:  # Players cannot see the season, and the first one is barren.
            multiplier, state = multiplier * state, 1 - state
            facts["fertile_next"] = state
        return state, normpot.Transition(~gave + multiplier * gave.mean(), facts=facts)


normpot.register("public_goods")(
    normpot.World(
        summary="Keep a coin, or give it to be doubled.",
        rules=normpot.Rules(PublicGoodsConfig, jax=normpot.JaxRules(PublicGoods)),
    )
)


@normpot.register("patrol")
class Patrol(normpot.Institution):
    """Fines keeping in all seats but one. Each player pays `upkeep` a round for each unit."""

    amount: float = 1.0
    upkeep: float = 0.0
    exempt: int = -1

    def step(self, state, facts, key):
        liable = jnp.arange(len(facts["kept"])) != self.exempt
        paid = self.amount * (facts["kept"] * liable + self.upkeep)
        return state, normpot.Effects(transfer=-paid)


@normpot.register("lottery")
class Lottery(normpot.Institution):
    """Pays noise. Its `ticket` picks other draws, and changes nothing in expectation."""

    ticket: int = 0

    def step(self, state, facts, key):
        noise = jax.random.normal(jax.random.fold_in(key, self.ticket), facts["reward"].shape)
        return state, normpot.Effects(transfer=noise)


@normpot.register("levy")
class Levy(normpot.Institution):
    """Pays the first seat 1 a round, of which a `rate` is taken. Half of that reaches the rest."""

    rate: float = 0.0

    def step(self, state, facts, key):
        first = jnp.arange(len(facts["kept"])) == 0
        shared = self.rate / 2 / (len(first) - 1)
        return state, normpot.Effects(transfer=jnp.where(first, 1 - self.rate, shared))


@normpot.register("wages")
class Wages(normpot.Institution):
    """Pays most at rates of 3 and −1, and a bonus of 0.25."""

    rates: tuple[float, ...] = normpot.parameter((0.0, 0.0), "Two.", -100, 100)
    bonus: float = 0.0

    def step(self, state, facts, key):
        loss = jnp.square(self.rates - jnp.array([3, -1])).sum() + (self.bonus - 0.25) ** 2
        return state, normpot.Effects(transfer=jnp.full(len(facts["kept"]), -loss))
