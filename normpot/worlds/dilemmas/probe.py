"""What the parity harness compares in a stock substrate's twin, and that twin's draws."""

import dataclasses
import functools

import jax
import jax.numpy as jnp
import numpy as np

from normpot.core.environment import Facts, Trace
from normpot.engines.grid import pixels, views
from normpot.engines.grid.geometry import SIDE
from normpot.engines.grid.sprites import SIZE
from normpot.engines.grid.state import KIND_SHIFT, State
from normpot.engines.grid.twin import ZAP, Twin
from normpot.engines.parity import harness
from normpot.engines.parity.agreement import EngineComparison, Outcomes
from normpot.engines.parity.harness import events
from normpot.substrates.stock import lua_state
from normpot.worlds.dilemmas import reference

_REPEATS_OF_STARTS = 50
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


def _check_frame(twin: Twin, lua: Facts) -> harness.Checked:
    """The twin is given Lua's order of moves and its growth."""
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

    states, facts, drawn = jax.vmap(attempt)(jnp.arange(harness.REPEATS, dtype=jnp.uint32))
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
    counts = {name: lua[name].sum() for name in (*twin.COUNTED, "zapped") if name in lua}
    counts |= {"respawns": returned.sum()} if twin.zapper else {}
    return harness.Checked(differs, counts, in_lua, drawn, circumstances)


def _outcomes(drawn: Trace, at: Trace, last_frame: int) -> Outcomes:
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
        "growth": events(grown * 0),
        "growth by kind": events(grown),
        "growth by the cell's state": events(grown, at["ground"][frames, cells]),
        "growth by cell": events(grown, cells),
        "growth by frame": events(grown, np.minimum(at["frame"][frames], _EARLY)),
        "growth by the share of dirt": events(grown, (20 * at["share"][frames]).astype(int)),
        "growth in one frame": events(in_frame[0][1], in_frame[1]),
        "first to move": events(first[contested]),
        "first to move twice": events((first[1:] == first[:-1])[contested[1:] & contested[:-1]]),
        "place of a respawn": events(landing),
        "facing at a respawn": events(drawn["facing"][when, who]),
        "players in a respawn's cell": events(crowd.sum(axis=1)),
        "ending": events(ended * 0),
        "episode length": events(ended),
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


@dataclasses.dataclass(frozen=True)
class TwinProbe(harness.Probe):
    """It reads what `plays.record` yields."""

    RATES = ("growth", "ending")

    twin: Twin
    last_frame: int  # Where the clock ends an episode.

    def check_frame(self, frame: Facts) -> harness.Checked:
        return _check_frame(self.twin, frame)

    def outcomes(self, drawn: Trace, circumstances: Trace) -> Outcomes:
        return _outcomes(drawn, circumstances, self.last_frame)

    def differences(self, chunk: Trace, circumstances: Trace) -> dict[str, int]:
        beyond = _beyond_the_pixels(chunk, circumstances["palette"])
        found = reference.differences(self.twin, circumstances, chunk)
        return found | {"symbols beyond the pixels": beyond}


def _starts(states: State) -> Outcomes:
    found = {}
    for name, part in (_parts(states) | {"palette": states.palette}).items():
        values = np.asarray(part).reshape(len(part), -1)
        places = np.broadcast_to(np.arange(values.shape[1]), values.shape)
        found[f"{name} at the start"] = events(places.ravel(), values.ravel())
    cells = np.sort(states.avatars.cell, axis=1)
    return found | {
        "any player's cell at the start": events(cells.ravel()),
        "any player's facing at the start": events(np.ravel(states.avatars.facing)),
        "players in one cell at the start": events((np.diff(cells) == 0).any(axis=1)),
    }


def compare_starts(twin: Twin, words: np.ndarray, seed: int) -> EngineComparison:
    """Takes what `plays.record_starts` returns."""
    theirs = jax.jit(jax.vmap(lambda one: lua_state.read(twin, one).state))(words)
    shape = len(words) * _REPEATS_OF_STARTS, 2
    streams = np.random.default_rng(seed).integers(2**32, size=shape, dtype=np.uint32)
    ours = jax.jit(jax.vmap(twin.reset))(streams)
    draws = harness.compare_samples(_starts(theirs), _starts(ours), _REPEATS_OF_STARTS)
    return EngineComparison("no", 0, {}, {}, {"starts": len(words)}, draws)
