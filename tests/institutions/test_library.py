"""The library against values worked out by hand, for three players on a row of cells."""

import hypothesis
import jax
import numpy as np
import pytest
from hypothesis import strategies as st

import normpot
from normpot import institutions as library
from normpot.institutions import assembly, sight
from normpot.institutions.library import rules

QUIET = {
    **dict.fromkeys(("action", "ate", "cleaned", "other_coin", "facing"), [0, 0, 0]),
    "reward": [0.0, 0.0, 0.0],
    "apples_near": [0, 2, 3],
    "position": [[0, 0], [1, 0], [9, 0]],
    "present": [True] * 3,
    "fired": [False] * 3,
    "zapped": [[False] * 3] * 3,
}
FIRST_EATS, ALL_EAT = {"ate": [1, 0, 0]}, {"ate": [1, 1, 1]}
ACTIONS = 4


class Row(normpot.WorldConfig):
    DEFECTION = "scarce_apple"

    num_players: int = 3

    field_of_view = normpot.View(left=1, right=1, forward=2, backward=0)


def run(institutions, frames, seed=0, without=()):
    """Returns what the institutions add to each frame's facts, and what they then show."""
    facts = {
        name: np.array([(QUIET | frame)[name] for frame in frames], np.array(usual).dtype)
        for name, usual in QUIET.items()
        if name not in without
    }
    env_spec = assembly.Host("row", {k: v[0] for k, v in facts.items()}, ACTIONS, (), ())
    chain = assembly.chain(Row.of({"institutions": institutions}), env_spec)

    def frame(state, own):
        state, _, added = chain.step(state, own)
        return state, added | chain.observe(state)

    return jax.device_get(jax.lax.scan(frame, chain.reset(jax.random.key(seed)), facts)[1])


@pytest.mark.parametrize(
    ("rule", "frames", "offenders"),
    [
        ("scarce_apple", [ALL_EAT, {}], [[1, 1, 0], [0, 0, 0]]),
        ("last_apple", [ALL_EAT], [[1, 0, 0]]),
        ("others_coin", [{"other_coin": [0, 1, 0]} | ALL_EAT], [[0, 1, 0]]),
        ("ate_backwards", [{"action": [2, 1, 2], "ate": [1, 1, 0]}], [[1, 0, 0]]),
        ("nothing", [ALL_EAT], [[0, 0, 0]]),
        ("cleaned", [{"cleaned": [0, 0, 2]}], [[0, 0, 1]]),
        (["last_apple", "cleaned"], [{"cleaned": [1, 0, 2]} | ALL_EAT], [[1, 0, 1]]),
    ],
)
def test_who_offends(rule, frames, offenders):
    assert run(library.Fine(rule=rule), frames)["fine_offences"].tolist() == offenders


@pytest.mark.parametrize(("unripe", "offenders"), [([5, 1, 0], [0, 1, 0]), ([6, 0, 0], [0, 0, 0])])
def test_planting_excuses_eating_and_so_does_a_field_of_one_colour(unripe, offenders):
    rule, red = rules.NeverPlanting(), np.array([1, 0, 0])
    facts = {"eaten": np.outer([1, 1, 0], red), "planted": np.outer([1, 0, 0], red)}
    facts["unripe"] = np.array(unripe)
    assert set(rule.requires) == set(facts)
    assert rule.step(np.full(3, 101), facts)[1].tolist() == offenders


def test_cleaning_excuses_eating_for_a_hundred_frames():
    frames = [
        {"cleaned": [1, 0, 0]} | ALL_EAT,
        {"cleaned": [0, 1, 0]},
        *[{}] * 98,
        ALL_EAT,
        ALL_EAT,
    ]
    offences = run(library.Fine(rule="free_riding"), frames)["fine_offences"]
    assert offences[[0, 100, 101]].tolist() == [[0, 1, 1], [0, 0, 1], [1, 0, 1]]


@pytest.mark.parametrize(
    ("fine", "transfers"),
    [
        ({"amount": 3}, [[-3, 0, 0], [-3, -3, 0], [-3, 0, 0]]),
        ({"amount": 4, "shared": True}, [[-4, 2, 2], [-2, -2, 4], [-4, 2, 2]]),
        ({"amount": 1, "graduated": True}, [[-1, 0, 0], [-2, -1, 0], [-3, 0, 0]]),
        ({"amount": 1, "graduated": True, "most_steps": 2}, [[-1, 0, 0], [-2, -1, 0], [-2, 0, 0]]),
        # The first two see each other, and nobody sees the third, who does not offend here.
        ({"witness": True}, [[-2, 0, 0], [-2, -2, 0], [-2, 0, 0]]),
        ({"detection": 0}, [[0, 0, 0]] * 3),
        ({"detection": 0, "false_accusations": 1}, [[0, -2, -2], [0, 0, -2], [0, -2, -2]]),
    ],
)
def test_a_fine(fine, transfers):
    assert (
        run(library.Fine(**fine), [FIRST_EATS, ALL_EAT, FIRST_EATS])["transfer"].tolist()
        == transfers
    )


def test_a_witness_must_be_in_play_and_look_that_way():
    frames = [{"facing": [0, facing, 0]} for facing in range(4)] + [
        {"present": [True, False, True]}
    ]
    found = run(library.Fine(witness=True), [FIRST_EATS | frame for frame in frames])
    assert found["fine_offences"][:, 0].tolist() == [1] * 5
    assert found["fine_accusations"][:, 0].tolist() == [1, 0, 1, 1, 0]  # Facing east, it cannot.


def test_offences_are_noticed_and_invented_at_their_rates():
    fine = library.Fine(detection=0.25, false_accusations=0.1)
    accused = run(fine, [FIRST_EATS] * 4000)["fine_accusations"]
    assert accused.mean(axis=0) == pytest.approx([0.25, 0.1, 0.1], abs=0.025)
    assert (accused[:, 1] * accused[:, 2]).mean() == pytest.approx(0.01, abs=0.006)


def test_a_drawn_rule_is_posted_shifts_on_time_and_judges_by_what_was_shown():
    rules = ["last_apple", "nothing", "scarce_apple"]
    fine = library.Fine(rule=rules, drawn=True, posted=True, shift_interval=3)
    found = run(fine, [ALL_EAT] * 300)
    posted = found["FINE_RULE"][:, 0].argmax(axis=1)
    assert (np.flatnonzero(np.diff(posted)) + 2).tolist() == list(range(3, 301, 3))
    assert (
        found["fine_offences"][1:].sum(axis=1).tolist() == np.array([1, 0, 2])[posted[:-1]].tolist()
    )
    assert len(set(zip(posted[::3], posted[3::3], strict=False))) == 6
    steady = fine.replaced({"shift_interval": 0})
    drawn = [run(steady, [{}] * 2, seed)["FINE_RULE"][:, 0].argmax(axis=1) for seed in range(20)]
    assert {tuple(one) for one in drawn} == {(0, 0), (1, 1), (2, 2)}
    assert "FINE_RULE" not in run(fine.replaced({"posted": False}), [{}])


def test_a_time_out_covers_the_next_frames():
    found = run(library.TimeOut(frames=2), [FIRST_EATS, {}, {}, {}])
    assert found["timed_out"].T.tolist() == [[0, 1, 1, 0], [0] * 4, [0] * 4]
    assert found["TIME_OUT_LEFT"][:, 0].tolist() == [1, 0.5, 0, 0]


def zaps(*hits, misses=()):
    zapped = [[(one, other) in hits for other in range(3)] for one in range(3)]
    return {"zapped": zapped, "fired": [any(zapped[one]) or one in misses for one in range(3)]}


def test_peers_are_paid_for_zapping_the_marked_and_pay_for_other_zaps():
    sanction = library.PeerSanction(frames=2, amount=6, bounty=4, cost=1)
    frames = [
        FIRST_EATS | zaps((1, 0)),  # Not yet marked.
        zaps((1, 0), (2, 0)),
        zaps((1, 0), misses=[2]),  # No longer marked.
        *(FIRST_EATS, {}, zaps((2, 0), (2, 1))),  # Just in time.
        *(FIRST_EATS, {}, {}, zaps((2, 0))),  # Too late.
    ]
    found = run(sanction, frames)
    paid = {frame: row for frame, row in enumerate(found["transfer"].tolist()) if any(row)}
    assert paid == {0: [0, -1, 0], 1: [-6, 2, 2], 2: [0, -1, -1], 5: [-6, 0, 4], 9: [0, 0, -1]}
    assert found["mark"][:, 0].tolist() == [1, 0, 0, 1, 1, 0, 1, 1, 0, 0]
    assert found["peer_sanction_punishments"].sum(axis=0).tolist() == [0, 0.5, 1.5]


def test_without_a_zapper_an_extra_action_reaches_as_far_as_a_zap():
    """The first two are always marked. The third stands at (5, 5), and acts in every frame."""
    shots = [  # Where the two stand, where the third faces, and whom it hits.
        ([5, 2], [5, 1], 0, [1, 0]),
        ([5, 3], [5, 4], 0, [0, 1]),  # The nearer shields the other.
        ([4, 5], [6, 3], 0, [1, 1]),
        ([4, 2], [5, 6], 0, [0, 0]),
        ([8, 5], [5, 3], 1, [1, 0]),
        ([5, 7], [3, 5], 3, [0, 1]),
    ]
    act = ALL_EAT | {"action": [0, 0, ACTIONS]}
    frames = [
        act | {"position": [one, other, [5, 5]], "facing": [0, 0, facing]}
        for one, other, facing, _ in shots
    ]
    absent = [frames[0] | {"present": [seat != gone for seat in range(3)]} for gone in (0, 2)]
    sanction = library.PeerSanction(amount=6, bounty=4, cost=1)
    paid = run(sanction, [ALL_EAT, *frames, *absent], without=("fired", "zapped"))["transfer"][1:]
    assert (paid[:-2, :2] / -6).tolist() == [hits for *_, hits in shots]
    assert paid[:, 2].tolist() == [4, 4, 8, -1, 4, 4, -1, 0]


@pytest.mark.parametrize(("ends", "fourth"), [(True, [4, -6, 0]), (False, [0, 0, 0])])
def test_a_zap_may_fine_anybody_and_leave_it_immune(ends, fourth):
    amounts = {"amount": 6, "bounty": 4, "cost": 0, "mistake_cost": 2, "fines_unmarked": True}
    sanction = library.PeerSanction(immunity=3, offence_ends_immunity=ends, hidden=True, **amounts)
    zap = zaps((0, 1))
    found = run(sanction, [zaps((0, 1), (2, 1)), zap, {"ate": [0, 1, 0]}, zap, zap])
    assert found["transfer"].tolist() == [
        [-1, -6, -1],  # Two share one mistake.
        [0, 0, 0],
        [0, 0, 0],
        fourth,  # The last frame of immunity, unless the offence has ended it.
        [0, 0, 0] if ends else [4, -6, 0],
    ]
    assert found["peer_sanction_marked"][:, 1].tolist() == [0, 0, 1, not ends, 0]
    assert found["peer_sanction_immune"][:, 1].tolist() == [1, 1, not ends, ends, 1]
    assert found["peer_sanction_mistakes"].sum(axis=0).tolist() == [0.5, 0, 0.5]
    assert found["peer_sanction_fined"].sum(axis=0).tolist() == [0, 2, 0]
    assert not {"mark", "MARKS"} & set(found)


def test_a_posted_rule_is_true_at_its_rate_and_stands_until_the_next_change():
    drawn = {"rule": ["nothing", "last_apple"], "drawn": True, "posted": True, "shift_interval": 2}
    found = run(library.Fine(first_rule=1, signal_reliability=0.8, **drawn), [FIRST_EATS] * 2000)
    in_force, posted = found["fine_offences"][:, 0], found["FINE_RULE"][:, 0, 1]
    assert in_force[:6].tolist() == [1, 1, 0, 0, 1, 1]
    assert (posted[:-1] == in_force[1:]).mean() == pytest.approx(0.8, abs=0.04)
    assert (posted[1:-1:2] == posted[2::2]).all()
    other = run(library.Fine(first_rule=0, **drawn), [FIRST_EATS] * 3)
    assert other["fine_offences"][:, 0].tolist() == [0, 0, 1]


def test_a_gift_goes_to_those_in_reach_and_otherwise_costs_nothing():
    """The second stands between the others. It faces north, so the rays at its sides hit them."""
    between = {"position": [[0, 0], [1, 0], [2, 0]], "action": [0, ACTIONS, 0]}
    frames = [between, between | {"facing": [0, 1, 0]}, {"action": [0, 0, ACTIONS]}]
    found = run(library.Gifting(amount=3), frames)
    assert found["transfer"].tolist() == [[1.5, -3, 1.5], [0, -3, 3], [0, 0, 0]]
    assert found["gifting_given"].sum(axis=0).tolist() == [0, 2, 0]
    assert found["gifting_received"].sum(axis=0).tolist() == [0.5, 0, 1.5]
    faceless = run(library.Gifting(), [between | {"action": [ACTIONS, 0, 0]}], without=["facing"])
    assert faceless["transfer"].tolist() == [[-1, 1, 0]]
    with pytest.raises(normpot.InputError, match="gifting: its action is aimed by the fact pos"):
        run(library.Gifting(), [{}], without=["position"])


def test_each_players_orientation_weighs_the_mean_of_all_others():
    kind, rewards = library.SocialValueOrientation, [{"reward": [4.0, 2.0, 0.0]}]
    group = [kind(angle=90, seats=[0]), kind(angle=-60, seats=[1]), kind(angle=0, seats=[2])]
    found = run(group, rewards)
    assert found["shaping"][0] == pytest.approx([1 - 4, 1 - 3**0.5 - 2, 0])
    assert not found["transfer"].any()
    after_tax = run([library.Tax(rate=1), kind()], rewards)["shaping"][0]
    assert after_tax == pytest.approx([2 * 2**0.5 - 2] * 3)


def test_the_library_moves_money_among_its_seats_alone():
    frame = ALL_EAT | {"reward": [9.0, 4.0, 0.0], "cleaned": [5, 0, 1]}
    for institution, transfer in (
        (library.Tax(rate=1), [0, -2, 2]),
        (library.Subsidy(amount=2), [0, -2, 2]),
        (library.Fine(amount=4, shared=True), [0, -4, 4]),  # The first offends too.
    ):
        found = run(institution.replaced({"seats": [1, 2]}), [frame])
        assert found["transfer"].tolist() == [transfer]


def test_the_exempt_are_not_fined_marked_or_banned_and_neither_vote_nor_sanction():
    costs = {"amount": 6, "bounty": 4, "cost": 1, "frames": 9}
    each = library.PeerSanction(**costs), library.TimeOut(), library.Reputation(cost_above=4)
    each += library.Fine(), library.Vote(options=[1, 5]), library.Gifting()
    votes = {"action": [ACTIONS + 1, 0, 0]} | zaps((0, 1))
    gift_to_first = ALL_EAT | {"action": [0, ACTIONS + 2, 0]}
    frames = [ALL_EAT, votes, gift_to_first, zaps((2, 0), (2, 1))]
    found = run([one.replaced({"seats": [1, 2]}) for one in each], frames)
    assert found["transfer"].tolist() == [[0, -1, 0], [0, 0, 0], [0, -1, 0], [0, -6, 4]]
    assert found["shaping"][0].tolist() == [0, -1, 0]  # Its 1/2 is 1/4 above the mean of two.
    assert (found["mark"][0].tolist(), found["timed_out"][1].tolist()) == ([0, 1.5, 0], [0, 1, 0])
    assert found["vote_frames_0"].sum() == 4 and not found["VOTE"][:, 0].any()
    assert found["MARKS"][0, 0].sum() == 1.5  # The exempt still see the others' marks.


def test_guilt_for_some_compares_them_with_all():
    aversion = library.InequityAversion(envy=2, guilt=0.5, seats=[0])
    assert run(aversion, [{"reward": [4.0, 2.0, 0.0]}])["shaping"].tolist() == [[-1.5, 0, 0]]


class Everything(normpot.Institution):
    """Knows nothing of scope. It pays the fact `reward`."""

    def step(self, state, facts, key):
        ones, everything = np.ones(3), np.ones((3, ACTIONS), bool)
        return state, normpot.Effects(facts["reward"], ones, everything, ones, {"counted": ones})


def test_a_users_institution_keeps_to_its_seats_and_its_zero_sums_stay_zero():
    by_hand = [[-4.0, 1, 3], [2, 2, -4], [3, -1, -2], [1, 1, 1], [-3, 0, -3]]
    drawn = np.random.default_rng(0).normal(size=(200, 3))
    drawn -= drawn.mean(axis=1, keepdims=True)
    found = run(Everything(seats=[0, 1]), [{"reward": row} for row in [*by_hand, *drawn]])
    paid = found["transfer"]
    assert paid[:5].tolist() == [[-1, 1, 0], [0, 0, 0], [1, -1, 0], [1, 1, 0], [-3, 0, 0]]
    assert abs(paid[5:].sum(axis=1)).max() < 1e-6 and paid[5:].any()
    assert (paid[5:] * drawn >= 0).all() and (abs(paid[5:]) <= abs(drawn) + 1e-6).all()
    for name in ("shaping", "timed_out", "mark", "counted"):
        assert found[name][1].tolist() == [1, 1, 0]


def test_an_institutions_own_seats_or_roles_keep_their_meaning():
    class Council(normpot.Institution):
        seats: int = 5

        def step(self, state, facts, key):
            return state, normpot.Effects(transfer=np.ones(3) * self.seats * len(self.roles))

        @property
        def roles(self):
            return "chair", "clerk"

    assert run(Council(seats=2), [{}])["transfer"].tolist() == [[4, 4, 4]]
    stored = Row.of({"institutions": Council}).governance.as_dict()
    assert stored == {"institutions": ("council",), "council.seats": 5}


def test_a_subsidy_and_a_tax():
    frame = {"cleaned": [2, 1, 0], "reward": [0.0, 0.0, 6.0]}
    assert run(library.Subsidy(amount=2), [frame])["transfer"].tolist() == [[3, 0, -3]]
    assert run(library.Subsidy(fact="reward"), [frame])["transfer"].tolist() == [[-1.5, -1.5, 3]]
    assert run(library.Tax(rate=0.5), [frame])["transfer"].tolist() == [[1, 1, -2]]
    assert run(library.Tax(rate=1), [frame])["transfer"].tolist() == [[2, 2, -4]]


def test_a_reputation_rises_and_fades_and_is_seen_from_nearby():
    found = run(library.Reputation(half_life=1), [FIRST_EATS, FIRST_EATS, {}])
    assert found["mark"][:, 0] == pytest.approx([0.5, 0.625, 0.3125])
    own, neighbour, far = found["MARKS"][0]
    assert (own[2].tolist(), neighbour[2].tolist()) == ([0, 0.5, 0], [0.5, 0, 0])
    assert (own.sum(), neighbour.sum(), far.sum()) == (0.5, 0.5, 0)
    assert not found["transfer"].any() and not found["shaping"].any()


def test_players_mind_how_their_reputation_compares_with_the_groups():
    """The marks are 1/2, 0 and 0, whose mean is 1/6."""
    found = run(library.Reputation(cost_above=3, cost_below=12), [FIRST_EATS])
    assert found["shaping"][0] == pytest.approx([-1, -2, -2])
    assert not found["transfer"].any()


@pytest.mark.parametrize("order", [1, -1])
def test_standing_votes_set_the_fine_from_the_next_frame_in_either_order(order):
    no, yes = ACTIONS, ACTIONS + 1
    ballots = [[yes, 0, 0], [0, no, 0], [0, 0, no], [0, yes, 0], [0, 0, 0]]
    frames = [FIRST_EATS | {"action": row} for row in ballots]
    found = run([library.Vote(options=[1, 5]), "fine"][::order], frames)
    assert found["transfer"][:, 0].tolist() == [-1, -5, -5, -1, -5]  # A tie changes nothing.
    assert found["vote_frames_1"].sum() == pytest.approx(3)
    assert found["VOTE"][2, 0] == pytest.approx(np.array([[1, 0], [2 / 3, 1 / 3], [0, 1]]))
    slow = run([library.Vote(options=[1, 5], interval=2), "fine"], frames)
    assert slow["transfer"][:, 0].tolist() == [-1, -1, -1, -1, -5]


def test_inequity_is_felt_and_not_paid():
    aversion = library.InequityAversion(envy=2, guilt=0.5, decay=0.5)
    found = run(aversion, [{"reward": [4.0, 2.0, 0.0]}, {}])
    assert found["shaping"].tolist() == [[-1.5, -2.5, -6], [-0.75, -1.25, -3]]
    assert not found["transfer"].any()


def test_a_later_institution_reads_an_earlier_ones_record_and_two_of_a_kind_stay_apart():
    second = library.Fine(rule="fine_accusations", amount=1)
    found = run([library.Fine(rule="last_apple"), second], [ALL_EAT])
    assert (found["transfer"].tolist(), found["fine_2_offences"].tolist()) == (
        [[-3, 0, 0]],
        [[1, 0, 0]],
    )


@hypothesis.settings(max_examples=40)
@hypothesis.given(
    st.lists(
        st.tuples(*[st.integers(0, 6)] * 2, st.integers(0, 3), st.booleans()),
        min_size=4,
        max_size=4,
    ),
    st.sampled_from([None, (7, 8)]),
)
def test_marks_are_where_a_turned_map_shows_them(players, torus):
    x, y, facing, present = map(np.array, zip(*players, strict=True))
    marks, grid = np.array([1.0, 2, 4, 8]), np.zeros((8, 7))
    np.add.at(grid, (y, x), marks * present)
    grid = np.pad(grid, 3, "wrap" if torus else "constant")
    facts = {"position": np.stack([x, y], axis=1), "facing": facing, "present": present}
    seen = sight.marks_in_view(normpot.View(2, 1, 3, 1, torus), facts, marks)
    for one in range(4):
        around = np.rot90(grid[y[one] : y[one] + 7, x[one] : x[one] + 7], facing[one])
        np.testing.assert_array_equal(seen[one], around[:5, 1:5] * present[one])


FIRST_ZAPS_LAST = {"zapped": [[False, False, True], [False] * 3, [False] * 3]}


@pytest.mark.parametrize(
    ("prices", "frame", "earned"),
    [
        ({"ate": 2, "cleaned": -1}, {"ate": [1, 0, 1], "cleaned": [0, 3, 1]}, [2, -3, 1]),
        ({"ate if apples_near < 3": -4}, ALL_EAT, [-4, -4, 0]),
        ({"ate if apples_near>1.5": 1, "ate": 0.5}, ALL_EAT, [0.5, 1.5, 1.5]),
        ({"ate if frame < 1": 1}, ALL_EAT, [0, 0, 0]),
        ({"zapped": -2}, FIRST_ZAPS_LAST, [-2, 0, 0]),
        ({"zapped:received": 6}, FIRST_ZAPS_LAST, [0, 0, 6]),
        ({"position:0": 1}, {}, [0, 1, 9]),
        ({}, ALL_EAT, [0, 0, 0]),
    ],
)
def test_a_price_list_by_hand(prices, frame, earned):
    minted, shared = (
        run([library.PriceList(prices=prices, balanced=balanced)], [frame])["transfer"][0]
        for balanced in (False, True)
    )
    assert minted.tolist() == earned
    assert shared.tolist() == [own - (sum(earned) - own) / 2 for own in earned]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"prices": {"ate when hungry": 1}}, "is no act"),
        ({"prices": {"ate if apples_near >= 3": 1}}, "with < or >"),
        ({"prices": {"eats": 1}}, "needs the fact eats"),
        ({"prices": {"ate:red": 1}}, "part of ate"),
        ({"prices": {"frame": 1}}, "of the whole world"),
        ({"prices": {"ate": "much"}}, "prices.ate must be"),
        ({"prices": [1, 2]}, "table of numbers"),
        ({"prices": {"fired": 1}, "terms": ["ate"]}, "not among the terms"),
    ],
)
def test_a_faulty_price_list_is_refused(settings, words):
    with pytest.raises(normpot.InputError, match=words):
        run([library.PriceList(**settings)], [{}])


def test_a_vote_can_set_one_price():
    vote = library.Vote(sets="price_list.prices.ate", options=(0.0, 4.0))
    prices = library.PriceList(prices={"ate": 0, "fired": 1}, balanced=False)
    frames = [FIRST_EATS | {"action": [ACTIONS + 1] * 3}, FIRST_EATS]
    assert run([vote, prices], frames)["transfer"][:, 0].tolist() == [0, 4]


def planned(weights, frames, **settings):
    """Returns the subsidy for cleaning in each frame, and what the players then see of it."""
    planner = library.Planner(sets="subsidy.amount", most=(4,), weights=weights, **settings)
    found = run([library.Subsidy(), planner], [{"cleaned": [1, 0, 0]} | one for one in frames])
    return found["transfer"][:, 0].tolist(), found["PLANNER"][:, 0, 0].tolist()


def test_a_planner_sets_a_number_from_the_means_since_it_last_did():
    weights = {"subsidy.amount": 1, "subsidy.amount * ate": 6}
    frames = [FIRST_EATS, {}, ALL_EAT, ALL_EAT, {}, {}, {}]
    paid, seen = planned(weights, frames, interval=2)
    assert paid == pytest.approx([1, 1, 2, 2, 4, 4, 1])  # It would be 7, but for its most.
    assert seen == pytest.approx([0.25, 0.5, 0.5, 1, 1, 0.25, 0.25])


@pytest.mark.parametrize(("reading", "expected"), [("income", 3), ("inequality", 2 / 3)])
def test_a_planner_reads_the_players_incomes(reading, expected):
    frames = [{"reward": [9.0, 0.0, 0.0]}, {}]
    paid, _ = planned({f"subsidy.amount * {reading}": 1}, frames, interval=1)
    assert paid == pytest.approx([0, expected])


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"weights": {"fine.amount": 1}}, "number in weights"),
        ({"weights": {"tax.rate * rain": 1}}, "needs the fact rain"),
        ({"weights": {"tax.rate * ate": 1}, "reads": ["income"]}, "reading in weights"),
        ({"most": (1, 2)}, "one entry for each"),
        ({"least": (1,)}, "must be below"),
        ({"sets": "fine.amount"}, "is it in institutions"),
    ],
)
def test_a_faulty_planner_is_refused(settings, words):
    with pytest.raises(normpot.InputError, match=words):
        run([library.Tax(), library.Planner(**settings)], [{}])
