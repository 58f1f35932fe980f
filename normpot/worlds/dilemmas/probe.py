"""What the parity harness compares in a stock substrate's twin, and that twin's draws."""

import dataclasses
import functools
from collections.abc import Hashable, Iterable

import jax
import jax.numpy as jnp
import numpy as np

from normpot.core.environment import Facts, Trace
from normpot.engines.grid import pixels, views
from normpot.engines.grid.draws import ORDER, Draws
from normpot.engines.grid.kernels import lookup
from normpot.engines.grid.sprites import SIZE
from normpot.engines.grid.state import KIND_SHIFT, State
from normpot.engines.grid.twin import Twin
from normpot.engines.parity import harness
from normpot.engines.parity.agreement import EngineComparison, Outcomes
from normpot.engines.parity.harness import events
from normpot.substrates.stock import lua_state
from normpot.worlds.dilemmas import reference

DRAWN, LANDING = "TWIN.", "landing"  # Lua has each outcome but the landings, with this in front.
_REPEATS_OF_STARTS = 50
_EARLY = 128  # Outcomes are compared frame by frame up to here, where delays end.
_HASH = np.random.default_rng(0).integers(2**63, size=SIZE * 3 * SIZE // 8, dtype=np.uint64)


@functools.lru_cache(maxsize=8)
def outcomes_of(twin: Twin) -> dict[str, jax.ShapeDtypeStruct]:
    """Returns the shape of each thing that a twin draws in a frame."""

    def drawn(stream: jax.Array) -> dict[str, jax.Array]:
        draws = Draws(state := twin.reset(stream))
        twin.step(state, jnp.zeros(twin.num_players, jnp.int32), draws)
        return draws.drawn

    return dict(jax.eval_shape(drawn, np.zeros(2, np.uint32)))


def _parts(state: State) -> dict[str, jax.Array]:
    cooldowns = {f"{name} cooldown": shots.cooldown for name, shots in state.shots.items()}
    own = {f"own {name}": values for name, values in state.own.items()}
    return {
        "frame": state.frame,
        "board": state.board,
        **state.avatars._asdict(),
        **cooldowns,
        **own,
    }


def _differs(ours: jax.Array, theirs: jax.Array) -> jax.Array:
    """Lua has 64 bits where JAX has 32."""
    if ours.shape != theirs.shape:
        return jnp.array(True)
    if jnp.issubdtype(theirs.dtype, jnp.floating):
        return ~jnp.isclose(ours, theirs, rtol=1e-6, atol=1e-6).all()
    return (ours != theirs).any()


def _given(twin: Twin, lua: Facts, before: State, after: State) -> dict[str, jax.Array]:
    """Returns what chance did in Lua, in the forms that the twin draws."""
    found, (cell, facing, _) = {}, after.avatars
    for name, like in outcomes_of(twin).items():
        if name == LANDING:
            returned = (before.avatars.cell == twin.geometry.outside) & (
                cell != before.avatars.cell
            )
            found[name] = (4 * cell + facing + 1) * returned
        elif name.endswith(ORDER):
            found[name] = lua[DRAWN + name] << 8 | np.arange(twin.num_players)
        else:
            found[name] = lua[DRAWN + name].reshape(like.shape).astype(like.dtype)
    return found


def _check_frame(twin: Twin, lua: Facts) -> harness.Checked:
    """The twin is given what chance did in Lua."""
    before, (theirs, stood) = (
        lua_state.read(twin, lua["before"]).state,
        lua_state.read(twin, lua["after"]),
    )
    given, everybody = _given(twin, lua, before, theirs), np.arange(twin.num_players)

    def attempt(number: jax.Array) -> tuple[State, Facts, Facts]:
        own = before._replace(stream=before.stream + number)
        after, facts = twin.step(before, lua["action"], draws := Draws(own, given))
        ends = twin.ending.comes(own) if twin.ending else jnp.array(False)
        return after, facts, draws.drawn | {"ending": ends}

    states, facts, drawn = jax.vmap(attempt)(jnp.arange(harness.REPEATS, dtype=jnp.uint32))
    after, facts = jax.tree.map(lambda leaf: leaf[0], (states, facts))
    seen = {
        **facts,
        **twin.observations(after),
        "finished": jnp.asarray(twin.is_last(before)),
        "RGB": pixels.render(twin, after, everybody),
        "SYMBOLIC": views.symbolic(twin, after, everybody),
    }
    differs = {name: _differs(value, lua[name]) for name, value in seen.items()}
    differs |= jax.tree.map(_differs, _parts(after), _parts(theirs))
    recorded = (name for name in lua if name not in seen and not name.startswith(DRAWN))
    differs |= {
        name: jnp.array(True)
        for name in recorded
        if name not in ("before", "after", "over", "REWARD")
    }

    opaque = (name for name, beam in twin.beams.items() if beam.is_opaque)
    covered = sum((twin.on_board(after.shots[name].cells, 1) for name in opaque), 0 * after.board)
    board_facts = twin.board_facts(before.board, before.avatars.cell).values()
    circumstances = {
        "frame": theirs.frame,
        "palette": theirs.palette,
        "ground": before.board[twin.slots] & (1 << KIND_SHIFT) - 1,
        "share": sum(value for value in board_facts if value.dtype == jnp.float32) + jnp.float32(0),
        "stood": stood,
        "board": theirs.board,
        **theirs.avatars._asdict(),
        **theirs.own,
        "hidden": twin.hidden(after).ravel(),
        "covered": lookup(covered, views.cells_in_view(twin, after, everybody)) > 0,
        **{f"acts in {name}": given[name] >> 8 > 0 for name in given if name.endswith(ORDER)},
    }
    counts = {name: lua[name].sum() for name in twin.COUNTED}
    counts |= {"respawns": (given[LANDING] > 0).sum()} if LANDING in given else {}
    in_lua = given | {"ending": lua["over"] & ~lua["finished"]}
    return harness.Checked(differs, counts, in_lua, drawn, circumstances)


def _of_order(name: str, order: np.ndarray, acts: np.ndarray) -> Outcomes:
    """Who acts in a frame can follow from Lua's order in the one before, as when two fight over a
    cell. So a repeat is of the first's place among those who act, which has one chance regardless.
    """
    first, count = np.where(acts, order, 2**31 - 1).argmin(axis=1), acts.sum(axis=1)
    place, contested = acts.cumsum(axis=1)[np.arange(len(acts)), first], count > 1
    repeats = np.diff(place) % np.maximum(count[1:], 1) == 0
    return {
        f"first to {name}": events(first[contested]),
        f"first to {name} twice": events(repeats[contested[1:] & contested[:-1]]),
    }


def _of_landings(landings: np.ndarray, stood: np.ndarray) -> Outcomes:
    when, who = np.nonzero(landings)
    cells, facings = np.divmod(landings - 1, 4)
    own = cells[when, who][:, None]
    return {
        "place of a respawn": events(own[:, 0]),
        "facing at a respawn": events(facings[when, who]),
        "players in a respawn's cell": events(((stood[when] == own) | (cells[when] == own)).sum(1)),
    }


def _of_others(name: str, drawn: np.ndarray, at: Trace) -> Outcomes:
    drawn = drawn.reshape(len(drawn), -1).astype(int)
    frames, places = np.nonzero(drawn)
    values = drawn[frames, places]
    is_for_cells = drawn.shape == at["ground"].shape
    kinds = values * is_for_cells  # Other values, such as where a spore lands, are too many.
    in_frame = np.unique(np.stack([frames, kinds]), axis=1, return_counts=True)
    found = {
        name: events(values * 0),
        f"{name} by kind": events(values),
        f"{name} by place": events(kinds, places),
        f"{name} by frame": events(kinds, np.minimum(at["frame"][frames], _EARLY)),
        f"{name} by the share of dirt": events(kinds, (20 * at["share"][frames]).astype(int)),
        f"{name} in one frame": events(in_frame[0][1], in_frame[1]),
    }
    if is_for_cells:
        found[f"{name} by the cell's state"] = events(kinds, at["ground"][frames, places])
    return found


def _outcomes(drawn: Trace, at: Trace, last_frame: int) -> Outcomes:
    """Returns the outcome of each chance event in a chunk of frames, by the kind of draw."""
    ended = at["frame"][drawn["ending"] & (at["frame"] < last_frame)]
    found: dict[str, Iterable[Hashable]] = {
        "ending": events(ended * 0),
        "episode length": events(ended),
    }
    for name, values in drawn.items():
        if name.endswith(ORDER):
            found |= _of_order(name.removesuffix(ORDER), values, at[f"acts in {name}"])
        elif name == LANDING:
            found |= _of_landings(values, at["stood"])
        elif name != "ending":
            found |= _of_others(name, values, at)
    return found


def _beyond_the_pixels(chunk: Trace, palettes: np.ndarray, covered: np.ndarray) -> bool:
    """Says whether a player saw two cells that look the same but have different symbols."""
    frames, players, rows, columns, channels = chunk["SYMBOLIC"].shape
    tiles = chunk["RGB"].reshape(frames, players, rows, SIZE, columns, SIZE * 3).swapaxes(3, 4)
    looks = np.ascontiguousarray(tiles).reshape(*covered.shape, -1).view(np.uint64) @ _HASH
    # A player can tell its own colours, which Coins draws.
    looks += (palettes[:, None] * players + np.arange(players))[..., None].astype(np.uint64)
    symbols = chunk["SYMBOLIC"].reshape(*covered.shape, -1) @ 2 ** np.arange(channels)
    looks, symbols = looks[~covered], symbols[~covered].astype(np.uint64)
    return len(np.unique(looks)) != len(np.unique(looks + (symbols << np.uint64(32))))


@dataclasses.dataclass(frozen=True)
class TwinProbe(harness.Probe):
    """It reads what `plays.record` yields."""

    twin: Twin
    last_frame: int  # Where the clock ends an episode.

    @property
    def rates(self) -> tuple[str, ...]:
        own = (name for name in outcomes_of(self.twin) if not name.endswith((ORDER, LANDING)))
        return *own, *("ending",) * bool(self.twin.ending)

    def check_frame(self, frame: Facts) -> harness.Checked:
        return _check_frame(self.twin, frame)

    def outcomes(self, drawn: Trace, circumstances: Trace) -> Outcomes:
        return _outcomes(drawn, circumstances, self.last_frame)

    def differences(self, chunk: Trace, circumstances: Trace) -> dict[str, int]:
        beyond = _beyond_the_pixels(chunk, circumstances["palette"], circumstances["covered"])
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
