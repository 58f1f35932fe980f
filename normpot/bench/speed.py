"""Rates on one core, each as a ratio to stock Melting Pot in the same round."""

import functools
import statistics
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import jax

import normpot
from normpot.bench import workloads
from normpot.bench.workloads import WORLD, Work
from normpot.core import runtime
from normpot.engines.lab2d import meltingpot_import

_ALL_VIEWS = "16 RGB views and WORLD.RGB"
_LUA_FRAMES = 1950  # The stock episode has 2,000.


class Row(NamedTuple):
    name: str
    renders: str
    prepare: Callable[[], Work]
    target: float | None = None
    peer: str = "Stock substrate"
    unit: str = "frames/s"
    frames: int = 0  # How many to play; 0 for a fixed time.


def _rate(row: Row, work: Work, seconds: float) -> float:
    """A Lua row plays a whole episode: Lua's garbage collector makes shorter spells uneven."""
    start, done = time.perf_counter(), 0
    while done < row.frames if row.frames else time.perf_counter() - start < seconds:
        done += work()
    return done / (time.perf_counter() - start)


def _stepping(name: str, renders: str, env: Callable[[], Any], target: float | None) -> Row:
    return Row(name, renders, lambda: workloads.stepping(env()), target, frames=_LUA_FRAMES)


def _resetting(name: str, renders: str, env: Callable[[], Any], target: float | None) -> Row:
    return Row(name, renders, lambda: workloads.resetting(env()), target, "Stock reset", "resets/s")


def stock_rows() -> list[Row]:
    return [
        _resetting("Stock reset", _ALL_VIEWS, workloads.stock_substrate, None),
        _stepping("Stock substrate", _ALL_VIEWS, workloads.stock_substrate, None),
    ]


def _lua_rows() -> list[Row]:
    """Each reset starts the episode that the next row plays."""
    substrate = functools.cache(lambda: normpot.build(WORLD))
    scenario = functools.cache(lambda: normpot.build_scenario(WORLD, observations=["RGB"]))
    return [
        *stock_rows(),
        _resetting("Lua reset", _ALL_VIEWS, substrate, 10),
        _stepping("Lua substrate", _ALL_VIEWS, substrate, 2),
        _resetting("Lua scenario reset", "the ego's RGB", scenario, 10),
        _stepping("Lua scenario, 15 residents", "the ego's RGB", scenario, 6),
    ]


def _rows() -> list[Row]:
    on_cpu, has_lua = jax.default_backend() == "cpu", meltingpot_import.is_installed()
    worlds, runs = (64, 1) if on_cpu else (16_384, 128)
    halves, symbols = functools.cache(workloads.ppo_halves), "the ego's symbolic view"
    rows = [
        Row(
            "JAX engine, 15 residents",
            symbols,
            lambda: workloads.jax_world("SYMBOLIC", worlds),
            500,
        ),
        Row("JAX engine, pixels", "the ego's RGB", lambda: workloads.jax_world("RGB", worlds), 50),
        Row("PPO, end to end", symbols, lambda: workloads.ppo(runs), 175),
        Row("PPO, collection alone", symbols, lambda: halves()[0]),
        Row("PPO, learning alone", "nothing", lambda: halves()[1]),
        Row("Recurrent PPO", symbols, lambda: workloads.ppo(runs, agent="recurrent_ppo")),
        Row("Convolutional PPO", "the ego's RGB", lambda: workloads.ppo(agent="conv_ppo")),
    ]
    return _lua_rows() + rows if has_lua else [row for row in rows if "RGB" not in row.renders]


def measure(repeats: int, seconds: float, rows: list[Row] | None = None) -> list[dict[str, Any]]:
    """Every round measures every row, so a slow spell of the machine falls on the peer as well."""
    runtime.pin_to_one_core()
    rows, works, set_up = rows or _rows(), {}, {}
    for row in rows:
        start = time.perf_counter()
        works[row.name] = row.prepare()
        works[row.name]()
        set_up[row.name] = time.perf_counter() - start
    rates: dict[str, list[float]] = {row.name: [] for row in rows}
    for _ in range(repeats):
        for row in rows:
            rates[row.name].append(_rate(row, works[row.name], seconds))
    return [
        {
            "work": row.name,
            "renders": row.renders,
            "rate": statistics.median(rates[row.name]),
            "unit": row.unit,
            "ratio": _ratio(rates[row.name], rates.get(row.peer)),
            "target": row.target,
            "set_up_seconds": set_up[row.name],
        }
        for row in rows
    ]


def _ratio(rates: list[float], peer: list[float] | None) -> float | None:
    if peer is None:
        return None
    return statistics.median(ours / theirs for ours, theirs in zip(rates, peer, strict=True))
