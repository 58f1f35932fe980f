"""The metrics that every world has."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from normpot.core import tallies
from normpot.core.measures import GROUP_METRICS
from normpot.metrics.group import GroupTotals, terms


def measure(reward, transfer=0.0, present=True, cut=None, **flags):
    reward = np.array(reward, float)
    trace = {
        "frame": np.arange(1, len(reward) + 1),
        "reward": reward,
        "transfer": np.broadcast_to(transfer, reward.shape),
        "present": np.broadcast_to(present, reward.shape),
        **{name: np.array(values, bool) for name, values in flags.items()},
    }
    sums = {}
    for part in (np.s_[:cut], np.s_[cut:]) if cut else (np.s_[:],):
        found = terms({name: values[part] for name, values in trace.items()})
        sums = {name: sums.get(name, 0) + one.sum(axis=0) for name, one in found.items()}
    totals = GroupTotals(sums)
    return tallies.pool([totals.tallies()], list(GROUP_METRICS))


def test_values_worked_out_by_hand():
    reward = [[1, 0], [0, -1], [0, 0], [2, 3]]
    transfer = [[0, 0], [0, 0], [0, -1], [0, 0]]
    present = [[1, 1], [1, 0], [1, 0], [1, 1]]
    assert measure(reward, transfer, present) == {
        "collective_return": 5,
        "net_return": 4,
        "equality": 0.75,  # Of 3 and 1.
        "min_return": 1,
        "sustainability": ((1 + 4) / 2 + 4) / 2 / 4,
        "peace": 6 / 8,
    }


def test_sustainability_is_a_mean_over_the_players_who_are_paid():
    reward = np.zeros((100, 3))
    reward[:90, 0], reward[99, 1], reward[0, 2] = 1, 1, -1
    assert measure(reward, cut=40)["sustainability"] == pytest.approx((0.455 + 1) / 2)
    assert measure(-abs(reward))["sustainability"] is None


@pytest.mark.parametrize(
    ("present", "excused", "timed_out", "peace"),
    [(1, 0, 0, 1), (1, 0, 1, 0.5), (0, 0, 0, 0.5), (0, 0, 1, 0.5), (0, 1, 0, 1), (0, 1, 1, 1)],
)
def test_peace_falls_only_by_what_others_inflict(present, excused, timed_out, peace):
    flags = {"excused": [[0], [excused]], "timed_out": [[0], [timed_out]]}
    assert measure([[0], [0]], present=[[1], [present]], **flags)["peace"] == peace


@pytest.mark.parametrize(("frozen", "peace"), [(1, 2 / 3), (0, 1 / 2)])
def test_an_excused_player_counts_in_peace_only_while_it_is_on_the_map(frozen, peace):
    flags = {"excused": [[0], [0], [1]], "frozen": [[0], [0], [frozen]]}
    assert measure([[0]] * 3, present=[[1], [0], [0]], **flags)["peace"] == peace


# For 5 and -1 the gaps sum to 12, over 2 × 2 × 6.
@pytest.mark.parametrize(("reward", "equality"), [([0, 0], None), ([5, -1], 0.5), ([-3, -3], 1)])
def test_equality_has_a_value_unless_all_returns_are_zero(reward, equality):
    assert measure([reward])["equality"] == equality


@given(arrays(int, (6, 3), elements=st.integers(-2, 5)), st.integers(1, 5))
def test_pieces_give_what_the_whole_does_and_shares_lie_within_0_to_1(reward, cut):
    whole = measure(reward)
    assert measure(reward, cut=cut) == pytest.approx(whole)
    assert measure(reward[:, ::-1]) == pytest.approx(whole)
    for name in ("equality", "sustainability", "peace"):
        assert whole[name] is None or 0 < whole[name] <= 1
