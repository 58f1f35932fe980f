"""Checks a twin against frames that Melting Pot has played.

The twin is put into Lua's state before a frame, and given the same actions, order of moves and
growth. All that follows must be equal. What it would have drawn there is compared in distribution.
"""

import collections
import functools
from collections.abc import Iterable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from normpot.core.environment import Facts, Trace
from normpot.engines.grid import pixels, views
from normpot.engines.grid.geometry import SIDE
from normpot.engines.grid.sprites import SIZE
from normpot.engines.grid.state import KIND_SHIFT, State
from normpot.engines.grid.twin import ZAP, Twin
from normpot.engines.parity.agreement import EngineComparison
from normpot.engines.parity.frequencies import Frequencies
from normpot.substrates.stock import lua_state
from normpot.worlds.dilemmas import reference

_REPEATS, _REPEATS_OF_STARTS = 4, 50
_EARLY = 128  # Growth is compared frame by frame up to here, where delays end.
_HASH = np.random.default_rng(0).integers(2**63, size=SIZE * 3 * SIZE // 8, dtype=np.uint64)


def _parts(state: State) -> dict[str, jax.Array]:
    cooldowns = {f"{name} cooldown": shots.cooldown for name, shots in state.shots.items()}
    return {"frame": state.frame, "board": state.board, **state.avatars._asdict(), **cooldowns}


def _differs(ours: jax.Array, theirs: jax.Array) -> jax.Array:
    """Lua has 64 bits where JAX has 32."""
    if jnp.issubdtype(theirs.dtype, jnp.floating):
        return ~jnp.isclose(ours, theirs, rtol=1e-6, atol=1e-6).all()
    return (ours != theirs).any()


def _check_frame(twin: Twin, lua: Facts) -> tuple[dict[str, jax.Array], Facts, Facts, Facts]:
    """Returns what differs, what chance did in Lua and in JAX's tries, and the circumstances."""
    before, reading = lua_state.read(twin, lua["before"]).state, lua_state.read(twin, lua["after"])
    theirs, everybody = reading.state, np.arange(twin.num_players)
    order = reading.turn << 8 | everybody
    returned = (before.avatars.cell == twin.geometry.outside) & lua["present"]

    def attempt(number: jax.Array) -> tuple[State, Facts, Facts]:
        draws = twin.draw(before._replace(stream=before.stream + number))
        given = draws._replace(turn=order, growth=reading.growth)
        after, facts = twin.step(before, lua["action"], given)
        drawn = draws._asdict() | {"cell": after.avatars.cell, "facing": after.avatars.facing}
        return after, facts, drawn

    states, facts, drawn = jax.vmap(attempt)(jnp.arange(_REPEATS, dtype=jnp.uint32))
    after, facts = jax.tree.map(lambda leaf: leaf[0], (states, facts))
    landed = jax.tree.map(functools.partial(jnp.where, returned), theirs.avatars, after.avatars)
    after = after._replace(avatars=landed._replace(frames_out=after.avatars.frames_out))
    seen = {
        **facts,
        "position": jnp.where(returned[:, None], lua["position"], facts["position"]),
        "facing": jnp.where(returned, lua["facing"], facts["facing"]),
        "RGB": pixels.render(twin, after, everybody),
        "SYMBOLIC": views.symbolic(twin, after, everybody),
    }
    if twin.zapper:
        seen["READY_TO_SHOOT"] = views.ready_to_shoot(twin, after, everybody)
    differs = {name: _differs(value, lua[name]) for name, value in seen.items()}
    differs |= jax.tree.map(_differs, _parts(after), _parts(theirs))

    in_lua = {"turn": order, "growth": reading.growth, "ends": lua["over"]}
    in_lua |= {"cell": theirs.avatars.cell, "facing": theirs.avatars.facing}
    board_facts = twin.board_facts(before.board, before.avatars.cell).values()
    circumstances = {
        "frame": theirs.frame,
        "palette": theirs.palette,
        "ground": before.board & (1 << KIND_SHIFT) - 1,
        "share": sum(value for value in board_facts if value.dtype == jnp.float32) + jnp.float32(0),
        "moves": reading.turn > 0,
        "returned": returned,
        "stood": reading.stood,
        "board": theirs.board,
        "cell": theirs.avatars.cell,
        "facing": theirs.avatars.facing,
        "beam": after.shots[ZAP].cells.ravel() if twin.zapper else jnp.zeros(0, int),
    }
    return differs, in_lua, drawn, circumstances


def _rows(*columns: np.ndarray) -> list[tuple[int, ...]]:
    return list(zip(*(column.tolist() for column in columns), strict=True))


def _outcomes(drawn: Trace, at: Trace, last_frame: int) -> dict[str, list[tuple[int, ...]]]:
    """Returns the outcome of each chance event in a chunk of frames, by the kind of draw."""
    frames, cells = np.nonzero(drawn["growth"])
    grown = drawn["growth"][frames, cells]
    in_frame = np.unique(np.stack([frames, grown]), axis=1, return_counts=True)
    order = np.where(at["moves"], drawn["turn"], 2**31 - 1)
    contested = at["moves"].sum(axis=1) > 1
    first = order.argmin(axis=1)
    when, who = np.nonzero(at["returned"])
    landing = drawn["cell"][when, who]
    crowd = (at["stood"][when] == landing[:, None]) | (drawn["cell"][when] == landing[:, None])
    ended = at["frame"][drawn["ends"] & (at["frame"] < last_frame)]
    return {
        "growth": _rows(grown),
        "growth by the cell's state": _rows(grown, at["ground"][frames, cells]),
        "growth by cell": _rows(grown, cells),
        "growth by frame": _rows(grown, np.minimum(at["frame"][frames], _EARLY)),
        "growth by the share of dirt": _rows(grown, (20 * at["share"][frames]).astype(int)),
        "growth in one frame": _rows(in_frame[0][1], in_frame[1]),
        "first to move": _rows(first[contested]),
        "first to move twice": _rows((first[1:] == first[:-1])[contested[1:] & contested[:-1]]),
        "place of a respawn": _rows(landing),
        "facing at a respawn": _rows(drawn["facing"][when, who]),
        "players in a respawn's cell": _rows(crowd.sum(axis=1)),
        "ending": _rows(ended * 0),
        "episode length": _rows(ended),
    }


def _beyond_the_pixels(chunk: Trace, palettes: np.ndarray) -> bool:
    """Says whether a player saw two cells that look the same but have different symbols."""
    frames, players = chunk["action"].shape
    tiles = chunk["RGB"].reshape(frames, players, SIDE, SIZE, SIDE, SIZE * 3).swapaxes(3, 4)
    looks = (
        np.ascontiguousarray(tiles).reshape(frames, players, SIDE**2, -1).view(np.uint64) @ _HASH
    )
    # A player can tell its own colours, which Coins draws.
    looks += (palettes[:, None] * players + np.arange(players))[..., None].astype(np.uint64)
    symbols = np.packbits(chunk["SYMBOLIC"], axis=-1).reshape(looks.shape).astype(np.uint64)
    return len(np.unique(looks)) != len(np.unique(looks + (symbols << np.uint64(32))))


class Checker:
    """`last_frame` is where the clock ends an episode, and `chunk` the most frames at once."""

    def __init__(self, twin: Twin, last_frame: int, chunk: int) -> None:
        self._twin, self._last_frame, self._chunk = twin, last_frame, chunk
        self._check = jax.jit(jax.vmap(functools.partial(_check_frame, twin)))

    def _checked(self, chunk: Trace) -> Any:
        """A short chunk is filled up, so that all compile as one."""
        count = len(chunk["action"])
        full = chunk if count == self._chunk else None
        full = full or {k: v[np.arange(self._chunk) % count] for k, v in chunk.items()}
        return jax.tree.map(lambda leaf: np.asarray(leaf)[:count], self._check(full))

    def compare_frames(self, play: str, chunks: Iterable[Trace]) -> EngineComparison:
        """Takes what `plays.record` yields."""
        differences, counts = collections.Counter[str](), collections.Counter[str]()
        frequencies, frames = Frequencies(_REPEATS), 0
        for chunk in chunks:
            differs, in_lua, in_jax, at = self._checked(chunk)
            differences.update({name: int(found.sum()) for name, found in differs.items()})
            differences.update(reference.differences(self._twin, at, chunk))
            differences["symbols beyond the pixels"] += _beyond_the_pixels(chunk, at["palette"])
            for name, outcomes in _outcomes(in_lua, at, self._last_frame).items():
                frequencies.add(name, outcomes, ())
            for number in range(_REPEATS):
                tried = {name: values[:, number] for name, values in in_jax.items()}
                for name, outcomes in _outcomes(tried, at, self._last_frame).items():
                    frequencies.add(name, (), outcomes)
            for name in (*self._twin.COUNTED, *(["zapped"] if self._twin.zapper else [])):
                counts[name] += int(chunk[name].sum())
            counts["respawns"] += int(at["returned"].sum())
            frames += len(chunk["action"])
        rates = {name: frequencies.totals(name) for name in ("growth", "ending")}
        return EngineComparison(
            play, frames, dict(+differences), rates, dict(+counts), frequencies.p_values()
        )

    def compare_starts(self, words: np.ndarray, seed: int) -> EngineComparison:
        """Takes what `plays.record_starts` returns."""
        twin, count = self._twin, len(words)
        theirs = jax.jit(jax.vmap(lambda one: lua_state.read(twin, one).state))(words)
        streams = np.random.default_rng(seed).integers(
            2**32, size=(count * _REPEATS_OF_STARTS, 2), dtype=np.uint32
        )
        ours = jax.jit(jax.vmap(twin.reset))(streams)

        def outcomes(states: State) -> dict[str, list[tuple[int, ...]]]:
            found = {}
            for name, part in (_parts(states) | {"palette": states.palette}).items():
                values = np.asarray(part).reshape(len(part), -1)
                places = np.broadcast_to(np.arange(values.shape[1]), values.shape)
                found[f"{name} at the start"] = _rows(places.ravel(), values.ravel())
            cells = np.sort(states.avatars.cell, axis=1)
            return found | {
                "any player's cell at the start": _rows(cells.ravel()),
                "any player's facing at the start": _rows(np.ravel(states.avatars.facing)),
                "players in one cell at the start": _rows((np.diff(cells) == 0).any(axis=1)),
            }

        frequencies, in_jax = Frequencies(_REPEATS_OF_STARTS), outcomes(ours)
        for name, in_lua in outcomes(theirs).items():
            frequencies.add(name, in_lua, in_jax[name])
        return EngineComparison("no", 0, {}, {}, {"starts": count}, frequencies.p_values())
