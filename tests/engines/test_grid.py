"""What the twins share, against plain sequential versions."""

import collections
import functools
import itertools

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from normpot.engines.grid import chance, movement
from normpot.engines.grid.beams import Beam
from normpot.engines.grid.geometry import VIEW, Geometry
from normpot.engines.grid.spawning import Respawner


@pytest.mark.parametrize("wraps", [False, True])
def test_every_view_on_a_small_map(wraps):
    geometry = Geometry(4, 3, wraps)
    cell, facing = np.divmod(np.arange(48, dtype=np.int32), 4)
    found = np.asarray(jax.jit(geometry.cells_in_view)(cell, facing))
    for player, place in itertools.product(range(48), range(len(VIEW))):
        offset = complex(VIEW[place][0], -VIEW[place][1]) * 1j ** int(facing[player])
        x, y = cell[player] % 4 + round(offset.real), cell[player] // 4 + round(offset.imag)
        inside = wraps or (0 <= x < 4 and 0 <= y < 3)
        assert found[player, place] == (y % 3 * 4 + x % 4 if inside else 12)


@functools.cache
def reach(length, radius):
    return jax.jit(Beam(1, length, radius).reach)


@given(st.sampled_from([(1, 3), (3, 1), (5, 2), (4, 0)]), st.randoms(use_true_random=False))
def test_a_beam_at_once_equals_a_beam_cell_by_cell(shape, rng):
    length, radius = shape
    offsets = Beam(1, length, radius).offsets
    blocked, reached = {place: rng.random() < 0.25 for place in offsets}, set()

    def travel(places):
        for place in places:
            reached.add(place)
            if blocked[place]:
                break

    travel((0, ahead) for ahead in range(1, length + 1))
    for side in (-1, 1):
        for out in range(1, radius + 1):
            travel((side * out, ahead) for ahead in range(length - out + 1))
            if blocked.get((side * out, 0)):
                break
    found = reach(*shape)(np.array(list(blocked.values()))[:, None], np.ones(1, bool))
    assert {place for place, (hit,) in zip(offsets, found.tolist(), strict=True) if hit} == reached


def test_players_who_return_get_every_choice_of_free_cells_equally_often():
    """Cells 2 and 7 are taken, so players 0 and 3 have 4 x 3 choices."""
    respawner = Respawner(outside=10, cells=np.array([1, 2, 4, 5, 7, 8]), frames_out=0)
    cell, returns = np.array([10, 7, 10, 10, 2, 3]), np.array([1, 0, 0, 1, 0, 0], bool)
    draws = np.array([[a, 0, 0, b, 0, 0] for a in range(12) for b in range(12)])
    found = jax.jit(jax.vmap(lambda one: respawner.free_cells(cell, returns, one)))(draws)
    pairs = collections.Counter(map(tuple, np.asarray(found)[:, returns].tolist()))
    assert pairs == dict.fromkeys(itertools.permutations([1, 4, 5, 8], 2), 12)


@jax.jit
def picks(allowed):
    return chance.picker(allowed)(np.arange(len(allowed), dtype=np.int32))


@given(st.lists(st.booleans(), min_size=70, max_size=70))
def test_successive_draws_pick_the_allowed_places_in_turn(allowed):
    expected = np.resize(np.flatnonzero(allowed), 70) if any(allowed) else [-1] * 70
    assert picks(np.array(allowed)).tolist() == list(expected)


@jax.jit
@jax.vmap
def seats_as_digits(acts, turn):
    def append(digits, who):
        seat = movement.of_one(who, np.arange(1, 6))
        return jax.numpy.where(seat > 0, 10 * digits + seat, digits)

    return movement.in_turn(acts, turn, append, 0)


@given(st.randoms(use_true_random=False))
def test_players_act_in_turn_however_many_do_in_the_batchs_other_worlds(rng):
    acts = [[rng.random() < 0.5 for _ in range(5)] for _ in range(3)]
    turns = [rng.sample(range(100), 5) for _ in range(3)]
    expected = [
        int("0" + "".join(str(seat + 1) for seat in np.argsort(turn) if own[seat]))
        for own, turn in zip(acts, turns, strict=True)
    ]
    assert seats_as_digits(np.array(acts), np.array(turns)).tolist() == expected
