"""Checks that the JAX engine is the Lua world, one frame at a time.

Each state recorded in Lua is stepped in JAX with the same actions and with the chance events that
Lua had: the order of the players, the berries that ripened, who turned grey and the next rule. The
next state, the rewards and the pixels must then be equal. Chance itself is compared in rate, by
giving the same states JAX's own draws.
"""

import collections
import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from normpot.jax_engine import board, chance, dynamics, pixels
from normpot.jax_engine.arena import Arena
from normpot.jax_engine.environment import HarvestTask, episode_stream
from normpot.jax_engine.sight import look
from normpot.jax_engine.state import GREY, NUM_COLORS, Action, State, violating
from normpot.substrates.normative_harvest import lua_state, maps
from normpot.substrates.normative_harvest.config import HarvestConfig
from normpot.substrates.normative_harvest.scenario import HarvestScenario
from normpot.world import EngineComparison

_CHUNK = 250
_CROWD = {
    "ascii_map": maps.generate(18, 18, berries_per_color=80).replace("PP", "PW"),
    "num_players": 48,
    "immunity_cooldown": 7,
}
_CHANGING_RULE = {
    "enable_treatment_condition": True,
    "altar_coords": (4, 4),
    "resample_permitted_color": True,
    "rule_change_interval": 150,
    "signal_reliability": 0.7,
}

Play = Callable[[np.random.Generator, np.ndarray], np.ndarray]


def _random(rng: np.random.Generator, advice: np.ndarray) -> np.ndarray:
    return rng.integers(len(Action), size=len(advice))


def _zap_heavy(rng: np.random.Generator, advice: np.ndarray) -> np.ndarray:
    return np.where(rng.random(len(advice)) < 0.5, Action.ZAP, _random(rng, advice))


PLAYS: dict[str, tuple[Play, dict[str, Any]]] = {
    "random": (_random, {}),
    "resident": (lambda _, advice: advice, _CHANGING_RULE),
    "zap-heavy": (_zap_heavy, _CHANGING_RULE | _CROWD),
}


def _luck_of_lua(before: State, after: lua_state.Reading) -> dynamics.Luck:
    def draw(happened: jax.Array) -> jax.Array:
        return jnp.where(happened, 0, chance.RANGE - 1)

    now = after.state
    rule = [
        (now.permitted - before.permitted - 1) % NUM_COLORS,
        draw(now.posted == now.permitted),
        (now.posted - now.permitted - 1) % NUM_COLORS,
    ]
    return dynamics.Luck(
        after.turn << 8, draw(after.ripened), draw(now.color == GREY), jnp.stack(rule)
    )


def _check_frame(
    task: HarvestTask, stream: jax.Array, earlier: Any, latest: Any, actions: Any, picture: Any
) -> tuple[dict[str, jax.Array], dict[str, jax.Array]]:
    """Returns whether each quantity differs, and counts of what happened."""
    arena, rules = task.arena, task.rules
    before = lua_state.read(arena, earlier, earlier).state
    after = lua_state.read(arena, earlier, latest)
    step = functools.partial(dynamics.step, arena, rules, before, look(arena, before), actions)
    given, own = _luck_of_lua(before, after), dynamics.luck(arena, stream, before.frame)
    state, outcome = step(given)

    ours = state._asdict() | outcome._asdict()
    ours |= {"violating": violating(rules, state), "pixels": pixels.render(arena, rules, state)}
    theirs = after.state._asdict() | after.outcome._asdict()
    theirs |= {"violating": after.violating, "pixels": picture}
    # Lua sums rewards in 64 bits and JAX in 32.
    differs = {name: (abs(ours[name] * 1.0 - theirs[name]) > 1e-4).any() for name in ours}

    ripe_by_own = board.is_ripe(dynamics.ripened_ground(before, own.ripening))
    reversed_state, reversed_outcome = step(given._replace(turn=(1 << 20) - given.turn))
    grey_by_own = step(given._replace(greying=own.greying))[0].color == GREY
    return differs, {
        "ripenings in Lua": after.ripened.sum(),
        "ripenings in JAX": (ripe_by_own & ~board.is_ripe(before.board)).sum(),
        "greyings in Lua": ((after.state.color == GREY) & (before.color != GREY)).sum(),
        "greyings in JAX": (grey_by_own & (before.color != GREY)).sum(),
        "frames in which the order mattered": (reversed_state.board != state.board).any()
        | (reversed_outcome.sanctioned_by != outcome.sanctioned_by).any(),
        "sanctions": (after.outcome.sanctioned_by >= 0).sum(),
        "berries eaten": after.outcome.eaten.sum(),
    }


_check_frames = jax.jit(jax.vmap(_check_frame, in_axes=(None, 0, 0, 0, 0, 0)))


def _recorded(config: HarvestConfig, play: Play, seed: int) -> Iterator[tuple[np.ndarray, ...]]:
    """Yields Lua's frames without end, as the arguments of `_check_frame`."""
    rng = np.random.default_rng(seed)
    with HarvestScenario(config, seed, ()) as env:
        while True:
            timestep = env.reset()
            stream = np.asarray(episode_stream(seed, env.level.episode))
            while not timestep.last():
                earlier, actions = env.snapshot, play(rng, env.scripted_actions())
                timestep = env.step(actions.tolist())
                yield stream, earlier, env.snapshot, actions, env.level.read("1.RGB")[None]


def compare(overrides: Mapping[str, Any], frames: int, seed: int) -> list[EngineComparison]:
    """Shares `frames` among the kinds of play. `overrides` are world parameters for all of them."""
    comparisons = []
    for place, (name, (play, settings)) in enumerate(PLAYS.items()):
        config = HarvestConfig.of({**settings, **overrides})
        config = HarvestConfig.of(
            config.as_dict() | {"ego_index": 0, "num_focal": config.num_players}
        )
        arena = Arena(config.ascii_map, config.num_players, focal=(0,))
        task = HarvestTask(arena, HarvestTask.of(config).rules)
        total = len(range(place, frames, len(PLAYS)))
        differences: collections.Counter[str] = collections.Counter()
        counts: collections.Counter[str] = collections.Counter()
        source = _recorded(config, play, seed)
        for done in range(0, total, _CHUNK):
            chunk = [next(source) for _ in range(min(_CHUNK, total - done))]
            padded = chunk + chunk[-1:] * (_CHUNK - len(chunk))
            checked = _check_frames(task, *map(np.stack, zip(*padded, strict=True)))
            for counter, found in zip((differences, counts), checked, strict=True):
                counter.update(
                    {key: int(value[: len(chunk)].sum()) for key, value in found.items()}
                )
        rates = {
            event: (counts.pop(f"{event} in Lua", 0), counts.pop(f"{event} in JAX", 0))
            for event in ("ripenings", "greyings")
        }
        comparisons.append(EngineComparison(name, total, dict(+differences), rates, dict(counts)))
    return comparisons
