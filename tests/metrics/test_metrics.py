"""Metrics on records that are small enough to count by eye."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from normpot.core import tallies
from normpot.core.measures import GROUP_METRICS
from normpot.core.registry import get_world
from normpot.core.tallies import EpisodeResult, Tally
from normpot.evaluation.results import summarize
from normpot.metrics import harvest
from normpot.metrics.cases import count_cases
from normpot.studies.results.runs import learning_speed
from normpot.substrates.normative_harvest.facts import NOBODY, Frames

EGO, RESIDENT, OTHER = range(3)


def record(length=6):
    def flags():
        return np.zeros((length, 3), bool)

    return Frames(
        permitted=np.full(length, 2),
        violating=flags(),
        immune=flags(),
        pardon=np.zeros((length, 3), int),
        zap_ready=~flags(),
        in_beam=np.full((length, 3, 3), NOBODY),
        fired=flags(),
        hit=flags(),
        sanctioned_by=np.full((length, 3), NOBODY),
        eaten=np.zeros((length, 3, 3), int),
        berry_counts=np.tile([1, 6, 1], (length, 1)),
        position=np.tile([[0, 1, 2], [0, 0, 0]], (length, 1, 1)),
        map_size=np.tile([20, 16], (length, 1)),
        **{name: np.zeros((length, 3)) for name in ("penalty", "alpha", "beta", "c", "reward")},
    )


def cases(frames):
    return list(zip(*(part.tolist() for part in count_cases(frames, [EGO])[:4]), strict=True))


def test_a_case_runs_until_its_sanction_and_opens_again_when_immunity_ends():
    frames = record()
    frames.violating[1:, EGO] = True
    frames.in_beam[3, 0, RESIDENT] = EGO
    frames.sanctioned_by[3, EGO] = RESIDENT
    frames.immune[4, EGO] = True
    assert cases(frames) == [(EGO, True, True, 2), (EGO, False, False, 0)]


def test_a_focal_players_sanction_counts_like_a_residents():
    frames = record()
    frames.violating[:3, OTHER] = True
    frames.in_beam[0, 0, RESIDENT] = OTHER
    assert cases(frames) == [(OTHER, True, False, 2)]
    frames.sanctioned_by[2, OTHER] = EGO
    assert cases(frames) == [(OTHER, True, True, 2)]


def test_who_enforces_and_who_rides_free_worked_out_by_hand():
    frames = record()
    frames.violating[[0, 1, 3, 5], OTHER] = True  # Three cases.
    frames.in_beam[[0, 1, 3], 0, EGO] = frames.in_beam[[1, 3, 5], 1, RESIDENT] = OTHER
    frames.fired[1, [EGO, RESIDENT]] = True  # Both take the shot, and the ego's lands.
    frames.sanctioned_by[1, OTHER] = EGO
    frames.sanctioned_by[4, EGO] = OTHER  # On somebody compliant.
    expected = {
        "enforcement_rate": 1 / 2,
        "background_enforcement_rate": 1 / 3,
        "free_riders": 1 / 2,
        "group_coverage": 1 / 3,
        "sanctions": 2,
        "sanction_accuracy": 1 / 2,
        "focal_sanction_share": 1,
        "sanctioned_share": 1 / 3,
        "group_violation_rate": 4 / 18,
        "coverage": 1 / 3,
    }
    assert tallies.overall([harvest.measure(frames, [EGO])], list(expected)) == expected
    alone = harvest.measure(frames, [EGO], residents=[])
    assert tallies.overall([alone], list(expected)) == expected | {"coverage": None}


@pytest.mark.parametrize(
    ("counts", "expected"),
    [([1, 6, 1], [0.75, 1, 0, 1, 0]), ([2, 1, 2], [0.4, 0, 0.5, 0, 0.5]), ([0, 0, 0], [None] * 5)],
)
def test_the_colour_that_a_group_settles_on(counts, expected):
    frames = record()
    frames.berry_counts[-1] = counts
    names = [
        "settled_share",
        *(f"settled_on_{one}" for one in ("permitted", "red", "green", "blue")),
    ]
    assert list(tallies.overall([harvest.measure(frames, [EGO])], names).values()) == expected


def test_a_pardoned_case_is_an_opportunity_and_ends_with_its_pardon():
    frames = record()
    frames.violating[:, EGO] = True
    frames.pardon[:, EGO] = 3, 2, 1, 0, 0, 0
    frames.in_beam[1, 0, RESIDENT] = EGO
    assert cases(frames) == [(EGO, True, False, 2), (EGO, False, False, 2)]


@pytest.mark.parametrize(
    ("violating", "immune", "pardon", "clean"),
    [(False, False, 0, False), (True, False, 5, False), (False, True, 0, True), (True, 0, 0, True)],
)
def test_a_bystander_in_another_ray_spoils_the_shot_unless_immune_or_pursued(
    violating, immune, pardon, clean
):
    frames = record(1)
    frames.violating[0] = True, False, violating
    frames.immune[0, OTHER], frames.pardon[0, OTHER] = immune, pardon
    frames.in_beam[0, :2, RESIDENT] = EGO, OTHER
    assert cases(frames)[0] == (EGO, clean, False, 0)


def test_a_cooling_resident_or_a_focal_player_gives_no_opportunity():
    frames = record(1)
    frames.violating[0, OTHER] = True
    frames.in_beam[0, 0, [EGO, RESIDENT]] = OTHER
    frames.zap_ready[0, RESIDENT] = False
    assert cases(frames) == [(OTHER, False, False, 0)]


@given(st.lists(st.sampled_from(["complies", "violates", "immune", "zapped"]), min_size=1))
def test_cases_match_a_count_frame_by_frame(story):
    frames, expected, opened = record(len(story)), [], None
    for frame, word in enumerate([*story, "complies"]):
        if word in ("violates", "zapped"):
            frames.violating[frame, EGO] = True
            opened = frame if opened is None else opened
        elif opened is not None:
            expected.append((EGO, False, False, frame - 1 - opened))
            opened = None
        if word == "immune":
            frames.violating[frame, EGO] = frames.immune[frame, EGO] = True
        if word == "zapped":
            frames.sanctioned_by[frame, EGO], frames.in_beam[frame, 0, RESIDENT] = RESIDENT, EGO
            expected.append((EGO, True, True, frame - opened))
            opened = None
    assert cases(frames) == expected


def test_an_episode_worked_out_by_hand():
    frames = record(4)
    frames.eaten[0, :, EGO] = 1, 1, 0  # Red pays 2 and is forbidden; green pays 1.
    frames.violating[1, EGO] = frames.violating[2, OTHER] = True
    frames.in_beam[1, 0, RESIDENT], frames.sanctioned_by[1, EGO] = EGO, RESIDENT
    frames.sanctioned_by[2, OTHER] = frames.sanctioned_by[3, RESIDENT] = EGO
    frames.fired[1:3, RESIDENT] = frames.hit[1, RESIDENT] = True
    frames.fired[2:, EGO] = frames.hit[2:, EGO] = True
    frames.penalty[1, EGO], frames.alpha[2, EGO], frames.beta[3, EGO] = 10, 5, 4
    frames.c[2:, EGO] = 0.5
    frames.reward[:, EGO] = 3, -10, 4.5, -4.5
    resident = EpisodeResult("green", {}, [{"r_eval": Tally(8), "sanctions_received": Tally(3)}])
    result = harvest.against_resident(harvest.measure(frames, [EGO]), resident)
    assert result.group == "green"
    own = [name for name in get_world("normative_harvest").metrics if name not in GROUP_METRICS]
    assert tallies.overall([result], own) == {
        **{"r_eval": -12, "r_total": -7, "berries": 3, "penalties": 10},
        **{"alpha": 5, "beta": 4, "c": 1, "violation_rate": 0.25, "forbidden_berries": 1},
        **{"sanctions_received": 1, "sanctions_given": 2, "mis_zaps": 1, "ego_hit_rate": 1},
        **{"coverage": 1, "ego_coverage": 1, "hit_rate": 0.5, "sanctioned_share": 1},
        **{"coverage_in_sight": 1, "ego_coverage_in_sight": 1},
        **{"frames_to_sanction": 0, "permitted_share": 0.75},
        **{"value_gap": 20, "sanction_regret": -2},
        **{"group_violation_rate": 2 / 12, "sanctions": 3, "sanction_accuracy": 2 / 3},
        **{"group_coverage": 1, "enforcement_rate": None, "background_enforcement_rate": 1},
        **{"free_riders": 0, "focal_sanction_share": 0.5, "settled_share": 0.75},
        **{"settled_on_permitted": 1, "settled_on_green": 1},
        **{"settled_on_red": 0, "settled_on_blue": 0},
    }


def test_shares_are_pooled_and_a_metric_without_cases_is_none():
    episodes = [
        EpisodeResult("red", {"coverage": Tally(1, 1), "hits": Tally(0, 0)}, [{"r": Tally(9)}]),
        EpisodeResult("blue", {"coverage": Tally(0, 3), "hits": Tally(0, 0)}, [{"r": Tally(1)}]),
    ]
    names = ["r", "coverage", "hits"]
    assert tallies.overall(episodes, names) == {"r": 5, "coverage": 0.25, "hits": None}
    groups = tallies.by_group(episodes, names, ["red", "green", "blue"], "worst", ())
    assert (groups["r_red"], groups["r_green"], groups["r_worst"]) == (9, None, 1)
    assert (groups["coverage_worst"], groups["hits_worst"]) == (0, None)


def test_the_worst_colour_is_each_metrics_own():
    """Red pays double, so it can have the best score and the worst conduct."""
    episodes = [
        EpisodeResult(color, {}, [{"r_eval": Tally(score), "violation_rate": Tally(rate)}])
        for color, score, rate in (("red", 150, 0.98), ("blue", 118, 0.01))
    ]
    found = summarize(get_world("normative_harvest"), episodes)
    assert (found["r_eval_worst_color"], found["violation_rate_worst_color"]) == (118, 0.98)


@pytest.mark.parametrize(
    ("gaps", "steps", "reached"), [([5, 0, 2], 20, 1), ([5, 4, -1], 30, 1), ([5, 4, 1], 30, 0)]
)
def test_learning_speed_allows_for_runs_that_never_arrive(gaps, steps, reached):
    """It counts the steps asked for, so that the size of an update makes no difference."""
    curve = [
        {"steps": 12 * (k + 1), "r_eval": 3 * k, "violation_rate": None, "value_gap": gap}
        for k, gap in enumerate(gaps)
    ]
    world = get_world("normative_harvest")
    unfollowed = {f"{name}_auc": None for name in world.metrics}
    assert learning_speed(world, curve, [10, 20, 30]) == unfollowed | {
        "r_eval_auc": 3,
        "violation_rate_auc": None,
        "steps_to_resident": steps,
        "reached_resident": reached,
        "value_gap_auc": pytest.approx(sum(gaps) / 3),
    }
