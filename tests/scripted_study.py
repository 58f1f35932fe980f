"""A script that defines a world, an institution and a metric, and studies them."""

SCRIPT = """\
from __future__ import annotations
import dataclasses, functools, json, os
from typing import Literal
import jax, jax.numpy as jnp
import normpot, rates

rates.WAGE = 3

@jax.tree_util.register_dataclass
@dataclasses.dataclass
class Clock:
    frame: jax.Array

class Config(normpot.WorldConfig):
    episode_timesteps: int = 4
    num_players: int = 2
    mood: Literal["calm", "wild"] = "calm"

class Office(normpot.JaxEnvironment):
    num_actions = 2

    def reset(self, key):
        return Clock(jnp.int32(0))

    def observe(self, state):
        return {"ONE": jnp.ones((2, 1))}

    def step(self, state, actions):
        return Clock(state.frame + 1), normpot.Transition(jnp.full(2, float(rates.WAGE)))

normpot.register("office")(
    normpot.World("Wages.", normpot.Rules(Config, jax=normpot.JaxRules(Office)))
)

@functools.cache
def bonus():
    import rates
    return BONUS * rates.WAGE // 3

@normpot.register("bonus")
class Bonus(normpot.Institution):
    def step(self, state, facts, key):
        return state, normpot.Effects(transfer=jnp.full(2, bonus()))

@normpot.metric("elsewhere")
def elsewhere(trace):
    return os.getpid() != int(os.environ["SCRIPT_PID"]) and ALWAYS[0]

BONUS, ALWAYS = 2, [True]
os.environ["SCRIPT_PID"] = str(os.getpid())
study = normpot.run_study(
    {
        "world": "office", "seeds": 2, "steps": 100, "curve_points": 1,
        "arms": {"paid": {"institutions": [Bonus()]}, "plain": {}},
        "primary": {"a": "paid", "b": "plain", "metric": "net_return"},
    },
    "out",
    workers=2,
)
paid = study["arms"]["paid"]
print(json.dumps({name: paid[name]["mean"] for name in ("net_return", "elsewhere")}))
"""
