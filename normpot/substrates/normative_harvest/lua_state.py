"""Reads the Lua level's arrays as the `State` and `Outcome` that the JAX engine has too."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from normpot.engines.grid.kernels import add_at, stored
from normpot.engines.lab2d.builder import Level
from normpot.engines.lab2d.components import INSTITUTION_COLUMNS
from normpot.substrates.normative_harvest.facts import BERRY_REWARDS
from normpot.substrates.normative_harvest.twin import beams, board
from normpot.substrates.normative_harvest.twin.arena import Arena
from normpot.substrates.normative_harvest.twin.sight import look
from normpot.substrates.normative_harvest.twin.state import NUM_COLORS, Outcome, State

# The columns of harvest_observer.lua.
_HARVEST = (
    "color",
    "plant_cooldown",
    "planted",
    "ate_here",
    "turn",
    "frozen",
    "red",
    "green",
    "blue",
)
_SOURCES = ("STATE.RULE", "STATE.PLAYERS", "STATE.HARVEST", "STATE.BERRIES")


def snapshot(level: Level, dtype: type[np.floating] = np.float32) -> np.ndarray:
    """Returns the level's state as one flat array, the cheapest thing to hand to JAX.

    float32 rounds an immunity of more than 2**24 frames, which outlasts any episode.
    """
    return np.concatenate([level.read(name).ravel() for name in _SOURCES], dtype=dtype)


class Reading(NamedTuple):
    state: State
    outcome: Outcome  # Of the frame that led to it.
    violating: jax.Array  # [P] By the Lua judge.
    turn: jax.Array  # [P] The order in which the players were served in that frame.
    ripened: jax.Array  # [N] The berries that ripened in it.
    frozen: jax.Array  # [P] By Melting Pot's own sanctions.


class _Fields(NamedTuple):
    rule: jax.Array
    beam_rank: jax.Array
    amounts: dict[str, jax.Array]
    players: dict[str, jax.Array]
    berries: jax.Array


def _cuts(num_players: int) -> np.ndarray:
    """Returns where a snapshot's rule, institution, beam ranks and harvest end."""
    sizes = (4, num_players * len(INSTITUTION_COLUMNS), NUM_COLORS, num_players * len(_HARVEST))
    return np.cumsum(sizes)


def _fields(arena: Arena, flat: jax.Array) -> _Fields:
    count = arena.num_players
    rule, institution, beam_rank, harvest, berries = jnp.split(flat, _cuts(count))
    amounts = dict(zip(INSTITUTION_COLUMNS, institution.reshape(count, -1).T, strict=True))
    amounts |= zip(_HARVEST, harvest.reshape(count, -1).T, strict=True)
    return _Fields(
        rule.astype(jnp.int32),
        beam_rank.astype(jnp.int32),
        amounts,
        {name: column.astype(jnp.int32) for name, column in amounts.items()},
        berries.reshape(4, -1)[:, : len(arena.berry_cells)].astype(jnp.int32),
    )


def as_dicts(num_players: int, flat: np.ndarray) -> tuple[list[int], list[dict[str, float]]]:
    """Returns STATE.RULE and each player's columns, without JAX."""
    rule, institution, _, harvest, _ = np.split(flat, _cuts(num_players))
    rows = np.hstack([part.reshape(num_players, -1) for part in (institution, harvest)]).tolist()
    players = [dict(zip(INSTITUTION_COLUMNS + _HARVEST, row, strict=True)) for row in rows]
    return rule.astype(int).tolist(), players


def _state(arena: Arena, fields: _Fields) -> State:
    frame, permitted, posted, changed_at = fields.rule
    color, ripe, ripens_from, _ = fields.berries
    players = fields.players
    wait = jnp.where(ripe, 0, jnp.maximum(ripens_from - frame, 0))
    berries = color | ripe * board.RIPE | wait << board.WAIT_SHIFT
    # A gather, since XLA writes scattered values one by one.
    source = np.zeros(arena.num_cells, np.int32)
    source[arena.berry_cells] = np.arange(1, len(arena.berry_cells) + 1)
    ground = stored(jnp.pad(berries, (1, 0)))[source] | arena.ground & board.WALL
    cell = jnp.where(
        players["present"], players["y"] * arena.size[0] + players["x"], arena.num_cells
    )
    return State(
        frame=frame,
        permitted=permitted,
        posted=posted,
        changed_at=changed_at,
        beam_rank=fields.beam_rank,
        board=add_at(ground, cell, board.occupied_by(jnp.arange(arena.num_players))),
        berry_counts=(color == np.arange(1, NUM_COLORS + 1)[:, None]).sum(axis=1),
        cell=cell,
        facing=players["facing"],
        color=players["color"],
        zap_cooldown=players["zap_cooldown"],
        plant_cooldown=players["plant_cooldown"],
        immunity=players["immunity"],
        ate_here=players["ate_here"] == 1,
        planted=players["planted"],
    )


def read(arena: Arena, earlier: jax.Array, latest: jax.Array, gate: bool = True) -> Reading:
    """Reads the `latest` snapshot. At the start of an episode it is also the `earlier` one."""
    before, now = _fields(arena, earlier), _fields(arena, latest)
    players, amounts = now.players, now.amounts
    state, fired = _state(arena, now), players["fired"] == 1
    # Stock zaps resolve after the moves; the institution's before them.
    aimed_in = _state(arena, before) if gate else state
    drawn = beams.draw_zaps(arena, state.board, aimed_in, look(arena, aimed_in), fired)
    eaten = jnp.stack([players[name] - before.players[name] for name in _HARVEST[-NUM_COLORS:]])
    stock_penalty = jnp.asarray(BERRY_REWARDS) @ eaten - amounts["reward"]
    outcome = Outcome(
        fired=fired,
        hit=players["hit"] == 1,
        sanctioned_by=players["sanctioned_by"] - 1,
        eaten=eaten,
        penalty=amounts["penalty"] if gate else stock_penalty,
        **{name: amounts[name] for name in ("alpha", "beta", "c", "reward")},
    )
    ripened = (
        jnp.zeros(arena.num_cells, bool).at[arena.berry_cells].set(now.berries[3] == before.rule[0])
    )
    return Reading(
        state._replace(board=drawn),
        outcome,
        players["violating"] == 1,
        players["turn"],
        ripened,
        (players["frozen"] & players["present"]) == 1,
    )
