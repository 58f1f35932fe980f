"""Evaluation and the adapters under an institution, each as a ratio to stock Melting Pot."""

import functools
import itertools
from typing import Any

import numpy as np

import normpot
from normpot.bench import dilemmas, growth, speed, workloads
from normpot.bench.workloads import Work
from normpot.engines.lab2d import meltingpot_import
from normpot.interop.gymnasium_env import gymnasium_env
from normpot.interop.pettingzoo_env import pettingzoo_env

_FRAMES = 100
_SYMBOLS = "all symbolic views"


def _institution(world: str) -> str:
    """Returns a fine, or a tax in Harvest, whose sanctions are its own."""
    return "tax" if world == workloads.WORLD else "fine"


def evaluating(world: str, engine: str, episodes: int) -> Work:
    """A whole call of `evaluate`, with its builds and resets, on a barely trained network."""
    policy, seeds = _network(world), itertools.count()

    def work() -> int:
        found = normpot.evaluate(world, policy, episodes, next(seeds), engine)
        return round(episodes * (found.metrics.get("frames") or found.episode_timesteps))

    return work


@functools.cache
def _network(world: str) -> object:
    return normpot.train(world, steps=1, institutions=_institution(world))


def pettingzoo(world: str, engine: str) -> Work:
    """Random actions for every player. The resets are included."""
    env = pettingzoo_env(
        world, 0, observations=["SYMBOLIC"], engine=engine, institutions=_institution(world)
    )
    agents, rng = env.possible_agents, np.random.default_rng(0)

    def work() -> int:
        size = _FRAMES, len(agents)
        for actions in rng.integers(env.action_space(agents[0]).n, size=size).tolist():
            if not env.agents:
                env.reset()
            env.step(dict(zip(agents, actions, strict=True)))
        return _FRAMES

    return work


def gymnasium(world: str, engine: str) -> Work:
    """Random actions in the first seat, and the world's default script in the others."""
    env = gymnasium_env(
        world, 0, observations=["SYMBOLIC"], engine=engine, institutions=_institution(world)
    )
    env.reset()
    rng = np.random.default_rng(0)

    def work() -> int:
        for action in rng.integers(env.action_space.n, size=_FRAMES).tolist():  # type: ignore[attr-defined]
            if any(env.step(action)[2:4]):
                env.reset()
        return _FRAMES

    return work


def rows(world: str) -> list[speed.Row]:
    """Returns the rows of one world, with its stock substrate first."""
    peer, partial = f"{world}: stock", functools.partial
    stock = workloads.STOCK if world == workloads.WORLD else world
    each = {
        "stock": ("all RGB views and WORLD.RGB", partial(dilemmas.stock, stock), None),
        "evaluation on Lua": (_SYMBOLS, partial(evaluating, world, "lua", 6), 1),
        "evaluation on JAX": (_SYMBOLS, partial(evaluating, world, "jax", 16), 60),
        "evaluation on JAX, 256 episodes": (_SYMBOLS, partial(evaluating, world, "jax", 256), 60),
        "PettingZoo": (_SYMBOLS, partial(pettingzoo, world, "lua"), 1),
        "PettingZoo on JAX": (_SYMBOLS, partial(pettingzoo, world, "jax"), 3),
        "Gymnasium": (_SYMBOLS, partial(gymnasium, world, "lua"), 1),
        "Gymnasium on JAX": (_SYMBOLS, partial(gymnasium, world, "jax"), 3),
    }
    return [speed.Row(f"{world}: {name}", *row, peer=peer) for name, row in each.items()]


def _speed(world: str, repeats: int) -> list[dict[str, Any]]:
    return speed.measure(repeats, 1, rows(world))


def measure(repeats: int) -> list[dict[str, Any]]:
    """Each world has a process of its own."""
    if not meltingpot_import.is_installed():
        return []
    return [
        row
        for world in (*dilemmas.WORLDS, workloads.WORLD)
        for row in growth.in_new_process(functools.partial(_speed, world, repeats))
    ]
