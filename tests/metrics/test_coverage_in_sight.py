"""`coverage_in_sight`, on records worked out by hand and on the real engines."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tables import ENGINES, NORTH, records, yard
from test_metrics import EGO, OTHER, RESIDENT, record

from normpot.core import tallies
from normpot.evaluation import compiled
from normpot.metrics import harvest
from normpot.residents import harvest as residents
from normpot.substrates.normative_harvest.config import HarvestConfig

NEAR, FAR = (3, 2), (3, 3)  # Five and six steps from the corner.


def apart(length):
    """On a 20 x 16 torus, the resident stands in the corner and the other two far from it."""
    position = np.zeros((length, 2, 3), int)
    position[:, :, EGO], position[:, :, OTHER] = FAR, (13, 10)
    return record(length)._replace(position=position, map_size=np.tile([20, 16], (length, 1)))


def tally(frames, focal=(EGO,)):
    """Returns the sanctioned cases and the eligible ones."""
    return harvest.measure(frames, focal).shared["coverage_in_sight"]


@pytest.mark.parametrize(
    ("place", "seen"), [(NEAR, 1), (FAR, 0), ((0, 5), 1), ((6, 0), 0), ((17, 14), 1), ((17, 13), 0)]
)
def test_sight_is_five_steps_on_the_torus(place, seen):
    frames = apart(30)
    frames.violating[:, EGO] = True
    frames.position[4, :, EGO] = place
    assert tally(frames) == (0, seen)


@pytest.mark.parametrize(("complies_at", "eligible"), [(15, 0), (25, 0), (26, 1)])
def test_the_ten_frames_run_from_the_first_sighting(complies_at, eligible):
    frames = apart(40)
    frames.violating[:complies_at, EGO] = True
    frames.position[15:, :, EGO] = NEAR
    assert tally(frames) == (0, eligible)


@pytest.mark.parametrize(("length", "eligible"), [(10, 0), (11, 1)])
def test_a_case_that_the_episodes_end_cuts_off_is_a_miss_once_its_ten_frames_are_up(
    length, eligible
):
    frames = apart(length)
    frames.violating[:, EGO], frames.position[:, :, EGO] = True, NEAR
    assert tally(frames) == (0, eligible)


def test_a_quick_sanction_counts_and_a_sighting_belongs_to_one_case():
    frames = apart(40)
    frames.violating[:3, EGO] = frames.violating[5:, EGO] = True
    frames.position[:5, :, EGO] = NEAR
    frames.sanctioned_by[2, EGO] = RESIDENT
    assert tally(frames) == (1, 1)


def test_a_pardon_is_a_miss_however_short():
    frames = apart(8)
    frames.violating[:, EGO], frames.position[:, :, EGO] = True, NEAR
    frames.pardon[:6, EGO] = 3, 2, 1, 3, 2, 1
    frames.sanctioned_by[7, EGO] = RESIDENT
    assert tally(frames) == (1, 3)


def test_only_another_resident_sees_and_anybodys_sanction_counts():
    frames = apart(30)
    frames.violating[:, OTHER], frames.position[:, :, EGO] = True, (13, 11)
    assert tally(frames) == (0, 0)
    frames.position[:, :, RESIDENT] = 13, 12
    assert tally(frames) == (0, 1)
    assert harvest.measure(frames, [EGO]).players[0]["ego_coverage_in_sight"] == (0, 0)
    assert tally(frames, focal=(EGO, RESIDENT, OTHER)) == (0, 0)
    frames.sanctioned_by[29, OTHER] = EGO
    assert tally(frames) == (1, 1)


STRETCHES = st.tuples(st.sampled_from(["complies", "far", "near", "zapped"]), st.integers(1, 12))


@given(st.lists(STRETCHES, min_size=1, max_size=8))
def test_it_matches_a_count_frame_by_frame(stretches):
    story = [word for word, length in stretches for _ in range(length)]
    frames, seen_at, sanctioned, missed = apart(len(story)), None, 0, 0
    for frame, word in enumerate([*story, "complies"]):
        if word == "complies":
            missed += seen_at is not None and frame - seen_at > 10
            seen_at = None
            continue
        frames.violating[frame, EGO] = True
        if word != "far":
            frames.position[frame, :, EGO] = NEAR
            seen_at = frame if seen_at is None else seen_at
        if word == "zapped":
            frames.sanctioned_by[frame, EGO] = RESIDENT
            sanctioned, seen_at = sanctioned + 1, None
    assert tally(frames) == (sanctioned, sanctioned + missed)


@pytest.mark.parametrize("engine", ENGINES)
def test_both_engines_record_who_is_in_sight(engine):
    # Across the yard's edge the first player is 5 steps from the second, and the third is 6.
    world = yard(engine, (10, 2, NORTH), (1, 4, NORTH), (7, 4, NORTH), startup_grey_grace=150)
    world.wait(161 - int(world.state.frame))
    frames = world.frames()
    assert frames.position[-1].T.tolist() == [[10, 2], [1, 4], [7, 4]]
    players = harvest.measure(frames, [0, 2]).players
    assert [one["ego_coverage_in_sight"] for one in players] == [(0, 1), (0, 0)]


@pytest.mark.slow
def test_residents_who_never_close_in_keep_their_coverage_and_lose_it_in_sight(monkeypatch):
    def measured():
        episodes = records(HarvestConfig(), "random", seed=0, count=12, engine="jax")
        results = [harvest.measure(frames, [EGO]) for frames in episodes]
        return tallies.overall(results, ["coverage", "coverage_in_sight"])

    ours = measured()
    # They still take every clean shot that comes their way.
    monkeypatch.setattr(residents, "PLAYER_SIGHT", 0)
    compiled._play.clear_cache()
    try:
        idle = measured()
    finally:
        compiled._play.clear_cache()
    assert ours["coverage"] == idle["coverage"] == 1
    assert ours["coverage_in_sight"] > 0.99
    assert idle["coverage_in_sight"] < 0.95  # What the design expects.
