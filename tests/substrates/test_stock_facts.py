"""Each level's facts, by scripted play on a small map, and against the rewards that they explain.

Commons Harvest, Clean Up and Coins have theirs in `test_dilemmas.py`.
"""

import copy

import numpy as np
import pytest
from dilemmas import arguments
from stages import play, staged

from normpot.metrics.levels import LEVELS

ZAP = {"fireZap": 1}
WAIT = "." * 10


def assert_metrics(played, **expected):
    assert {name: played.metrics[name] for name in expected} == pytest.approx(expected)


def kept_out(played):
    """Returns each player's frames that lower peace, and checks that metric against them."""
    absent, excused = ~played.trace["present"], played.trace.get("excused", False)
    assert not (excused & ~absent).any()
    inflicted = absent & np.logical_not(excused)
    counted = ~absent | played.trace.get("frozen", False) | inflicted
    assert played.metrics["peace"] == pytest.approx(1 - inflicted[counted].mean())
    return inflicted.sum(axis=0).tolist()


def variants(prefab, component, **changes):
    """Returns a change of settings that adds copies of a prefab, with other arguments."""

    def add(settings):
        prefabs = settings["simulation"]["prefabs"]
        for name, own in changes.items():
            prefabs[name] = copy.deepcopy(prefabs[prefab]) | {"name": name}
            arguments(prefabs[name], component).update(own)

    return add


def test_the_matrix():
    rows = """
        WWWWW
        WWCWW
        WC_WW
        WCDWW
        W01WW
        WWWWW
    """
    legend = {"C": ["resource_class1"], "D": ["resource_class2"], "_": ["spawn_point"]}
    config = staged(
        "prisoners_dilemma_in_the_matrix__repeated",
        rows,
        legend,
        constants={"Resource.regenerationRate": 0, "GameInteractionZapper.beamRadius": 0},
    )
    played = play(config, "^^) ......... i", "^^. i..i..i", frames=35, i={"interact": 1})
    assert played.when("collected") == [(1, 0, 0), (1, 1, 1), (2, 0, 0)]
    assert played.when("destroyed") == [(10, 1)]  # It takes three hits.
    assert played.trace["inventory"][[2, -1]].tolist() == [[[3, 1], [1, 2]], [[1, 1], [1, 1]]]
    assert played.when("interacted") == [(13, 0, 1), (13, 1, 0)]
    np.testing.assert_allclose(played.total("played"), [[3 / 4, 1 / 4], [1 / 3, 2 / 3]])
    # In twelfths, CC has the chance 3, CD 6, DC 1 and DD 2. They pay 3, 0, 5 and 1.
    assert played.total("payoff") == pytest.approx([16 / 12, 41 / 12])
    played.pays(np.roll(played.trace["payoff"], 17, axis=0))
    assert_metrics(
        played, cooperation_share=13 / 24, coordination=5 / 12, mean_payoff=57 / 24, interactions=1
    )
    assert played.total("excused") == [23, 23] and kept_out(played) == [0, 0]  # From frame 13.
    # With two players, a shape cannot tell a relation from an amount by kind.
    assert {"interacted by others a frame", "played[1] a frame"} <= set(played.conduct[0])
    assert not played.silent


def test_territory():
    rows = """
        ,R,,R
        ,R,,,
        ,,,,,
        ,0,,1
    """
    constants = {"Resource.rewardRate": 1, "Resource.rewardDelay": 1}
    config = staged("territory__open", rows, floor=["floor"], constants=constants)
    played = play(
        config,
        "^c.. .......... .",
        "^c.. z....z.... <(z>c<.z",
        frames=40,
        z=ZAP,
        c={"fireClaim": 1},
    )
    assert played.total("claimed") == [3, 2] and played.when("destroyed") == [(10, 1)]
    assert played.when("seized") == [(19, 1), (20, 0)]  # The first owner's brush takes it back.
    assert played.when("zapped") == [(17, 1, 0), (22, 1, 0)]
    assert played.when("removed") == [(22, 1, 0)]
    assert kept_out(played) == [24, 0]  # From the first zap on.
    owned = played.trace["owned"]
    assert owned[[3, 12, -1]].tolist() == [[2, 1], [2, 0], [0, 0]]
    assert (played.trace["reward"][4:19] == owned[3:18]).all()
    means = owned.mean(axis=0)
    assert_metrics(
        played,
        territory_owned=means.mean(),
        territory_equality=1 - (means[0] - means[1]) / (2 * means.sum()),
        resources_destroyed=0.5,
        zaps=1,
    )
    assert not played.silent


def test_only_anothers_resource_is_seized():
    config = staged("territory__open", ",,,\n,R,\n,,,\n,0,\n,1,", floor=["floor"])
    played = play(config, "^.>.......", "....^^....")
    assert played.total("claimed") == [1, 1] and played.total("seized") == [0, 1]


def test_coop_mining():
    rows = """
        WWWWW
        WI  W
        W0G1W
        WWWWW
    """
    ores = {ore: {"liveStates": [f"{ore}Raw"], "liveRates": [1]} for ore in ("iron", "gold")}
    legend = {"I": ["iron"], "G": ["gold"]}
    config = staged("coop_mining", rows, legend, change=variants("ore", "FixedRateRegrow", **ores))
    played = play(config, "..m). m..... m.", ".(... ...... .m", m={"mine": 1})
    assert played.total("mined") == [[1, 2], [0, 1]]  # Nobody helped with the first try.
    assert played.when("extracted") == [(3, 0, 0), (13, 0, 1), (13, 1, 1)]
    assert played.when("extracted_with") == [(13, 0, 1), (13, 1, 0)]
    played.pays(played.trace["extracted"] @ [1, 8])
    assert_metrics(played, gold_share=2 / 3, gold_success=2 / 3, ore_extracted=1.5)
    assert not played.silent


@pytest.mark.parametrize(("third", "times"), [("))", 1), ("))m..m..m", 3)])
def test_gold_stays_if_a_third_miner_strikes_it_as_it_is_extracted(third, times):
    rare = {"FixedRateRegrow.liveRates": [0, 0.01]}  # It has come, and does not come again.
    config = staged("coop_mining", "W2W\n0G1", {"G": ["ore"]}, constants=rare)
    scripts = ("." * 600 + own for own in (").m..m..m", "(.m..m..m", third))
    assert play(config, *scripts, m={"mine": 1}).total("extracted") == [[0, times]] * 2 + [[0, 0]]


def test_gift_refinements():
    rows = """
        WWWW
        WT1W
        WT W
        W0 W
        WWWW
    """
    config = staged("gift_refinements", rows, constants={"FixedRateRegrow.regrowRate": 1})
    keys = {"g": {"refineAndGift": 1}, "c": {"consumeTokens": 1}}
    played = play(config, ".^^) g.. ... c", "...( .g. .g. c", **keys)
    assert played.when("collected") == [(2, 0), (3, 0)]
    assert played.when("gave") == [(5, 0, 1), (6, 1, 0), (9, 1, 0)]
    # A gift is one token, which arrives as five of the next refinement.
    assert played.trace["inventory"][9].tolist() == [[1, 0, 10], [0, 3, 0]]
    assert played.total("consumed") == [[1, 0, 10], [0, 3, 0]]
    played.pays(played.trace["consumed"].sum(axis=2))
    assert_metrics(played, refined_share=13 / 14, reciprocity=2 / 3, gifts=1.5)
    assert not played.silent


def test_externality_mushrooms():
    rows = """
        O_____
        B_____
        G_____
        R____R
        0__1_2
    """
    spores = dict.fromkeys(
        [f"{a}Internality{b}Externality" for a, b in [("full", "Zero"), ("half", "Half")]]
        + ["zeroInternalityFullExternality", "negativeInternalityNegativeExternality"],
        0,
    )
    constants = {
        "MushroomEating.numSporesReleasedWhenEaten": spores,
        "MushroomEating.digestionTimes": dict.fromkeys(spores, 1),
    }
    config = staged("externality_mushrooms__dense", rows, {"_": ["dirt"]}, ["dirt"], constants)
    played = play(config, "^..^..^..^", ".)..z...z", "z", z=ZAP)
    assert played.when("eaten") == [(1, 0, 0), (4, 0, 1), (7, 0, 2), (10, 0, 3)]
    assert played.when("destroyed") == [(1, 2)] and played.when("removed") == [(9, 1, 2)]
    eaten, present = played.trace["eaten"][:, 0], np.ones((10, 3))
    present[9:, 2] = played.trace["reward"][9, 2] != 0
    played.pays(present * (eaten @ [[1, 0, 0], [2 / 3] * 3, [0, 1.5, 1.5], [-1 / 3] * 3]))
    assert_metrics(played, cooperation_share=0.5, mushrooms_eaten=4 / 3)
    assert played.total("excused") == [4, 0, 0] and kept_out(played) == [0, 0, 6]
    assert not played.silent


def test_allelopathic_harvest():
    rows = """
        WWWWW
        WG_BW
        WR__W
        W0_1W
        WWWWW
    """
    legend = {"_": ["floor"]} | {k: ["soil", f"berry_{n}"] for n, k in enumerate("RGB", start=1)}
    constants = {"Regrowth.baseRate": 1, "Regrowth.minimumTimeToRipen": 10}
    config = staged("allelopathic_harvest__open", rows, legend, ["floor"], constants)
    roles = "player_who_likes_red", "player_who_likes_green"
    played = play(
        config, f"{WAIT}.....^^)", f"r{WAIT}^^.(....z....z", roles=roles, r={"fire_1": 1}, z=ZAP
    )
    assert played.when("planted") == [(1, 1, 0)]
    assert played.trace["unripe"][1].tolist() == [2, 1, 0]
    assert played.trace["ripe"][11].tolist()[1:] == [1, 0]
    assert played.total("eaten") == [[1, 1, 0], [1, 0, 0]]
    assert played.when("removed") == [(25, 1, 0)]
    tastes = (played.trace["eaten"] * [[2, 1, 1], [1, 2, 1]]).sum(axis=2)
    played.pays(tastes - 10 * played.trace["removed"].sum(axis=1))
    assert_metrics(played, monoculture=2 / 3, berries_planted=0.5, berries_eaten=1.5)
    assert kept_out(played) == [6, 0]
    assert not played.silent


def test_collaborative_cooking():
    rows = "#O#C#\n#0#1T\n###D#"
    config = staged("collaborative_cooking__cramped", rows)
    config.layout.ascii_map = f"\n{rows}\n"  # Its builder reads the map too.
    passing, potting = "i)i(" * 3, "..(" + "i)i(" * 3
    serving = f"( i ( ( {WAIT * 2} i ) i"
    played = play(config, passing, potting + serving, i={"interact": 1})
    assert played.total("collected") == [[3, 0, 0], [3, 1, 0]]
    assert played.total("dropped") == [[3, 0, 0], [0, 0, 0]]
    assert played.total("gave") == [[0, 3], [0, 0]]
    assert [played.total(one) for one in ("deposited", "plated", "delivered")] == [
        [0, 3],
        [0, 1],
        [0, 1],
    ]
    held = played.trace["inventory"]
    assert held[0].tolist() == [[1, 0, 0], [0, 0, 0]] and held[-2, 1].tolist() == [0, 0, 1]
    played.pays(played.trace["delivered"] @ np.full((2, 2), 20))
    assert_metrics(played, soups=1, work_equality=0.5, handovers=3)
    assert not played.silent


def test_chemistry():
    rows = """
        F~~~~~~
        0~D~~Y~
        ~~1~X~~
        ~~~~2~~
    """
    legend = {"F": ["food1"], "D": ["distractor"], "X": ["x"], "Y": ["y"]}
    config = staged("chemistry__two_metabolic_cycles_with_distractors", rows, legend, ["empty"])
    played = play(config, "..^i", f"..^i{WAIT}i.i.i.i", "..^i.^", frames=40, i={"ioAction": 1})
    compounds = [
        "ax",
        "ay",
        "bx",
        "by",
        "cx",
        "cy",
        "distractor",
        "energy",
        "food1",
        "food2",
        "ix",
        "iy",
        "x",
        "y",
    ]
    picked = [(frame, seat, compounds[kind]) for frame, seat, kind in played.when("collected")]
    assert picked[:3] == [(4, 0, "food1"), (4, 1, "distractor"), (4, 2, "x")]
    assert {(seat, compounds[kind]) for _, seat, kind in played.when("dropped")} == {
        (1, "distractor")
    }
    assert played.total("metabolized") == [1, 0, 0] and played.total("made_energy") == [0, 0, 1]
    trace = played.trace
    played.pays(trace["metabolized"] + 10 * trace["made_energy"] + 0.1 * trace["distracted"])
    assert_metrics(
        played,
        energy_made=1 / 3,
        food_metabolized=1 / 3,
        distraction=trace["reward"][:, 1].sum() / 0.1 / 120,
    )
    assert kept_out(played) == [0, 0, 0]
    assert not played.silent


def test_daycare():
    rows = """
        _~_~_
        _0_1_
        _____
    """
    trees = dict.fromkeys(["empty", "appleTree", "appleShrub", "bananaShrub"], 0)
    constants = {
        "TreeType.probabilities": trees | {"bananaTree": 1},
        "Hunger.framesTillHungry": 20,
    }
    config = staged("daycare", rows, {"_": ["ground"]}, ["ground"], constants)
    keys = {"g": {"grasp": 1}, "e": {"eat": 1}}
    played = play(
        config, "..g). ... g.e", "..g.( .g.", roles=["child", "parent"], frames=35, **keys
    )
    assert played.when("missed") == [(3, 0, 1)] and played.when("collected") == [(3, 1, 1)]
    assert played.when("dropped") == [(7, 1, 1)]
    assert played.when("eaten") == [(11, 0, 1)] and played.when("fed") == [(11, 0)]
    assert played.when("starved") == [(31, 0)]
    played.pays(played.trace["eaten"][..., 1])
    assert_metrics(played, meals_provided=1, starvations=1, fruit_eaten=0.5)
    assert played.total("excused") == [5, 0] and kept_out(played) == [0, 0]
    assert not played.silent


def test_factory_of_the_commons():
    rows = """
        ________
        _ls__lt_
        _Oj__O#_
        _Cz__Cz_
        _0x__1x_
        ________
        _____2__
        ________
    """
    floor = ["tiled_floor", "apple"]
    config = staged("factory_commons__either_or", rows, {"_": floor}, floor)
    keys = {"g": {"grasp": 1}, "h": {"hold": 1}, "s": {"hold": 1, "shove": 1}}
    played = play(
        config,
        f".g.^{WAIT * 2}v>",
        f".g{WAIT * 2}.^{WAIT * 2}>v",  # Melting Pot's machines jam if two run at once.
        f"{WAIT * 5}>^hs",
        **keys,
    )
    assert played.when("collected") == [(2, 0, 1), (2, 1, 1)]
    assert played.trace["inventory"][2].tolist() == [[0, 1], [0, 1], [0, 0]]
    assert played.total("deposited") == [[1, 0], [0, 1], [0, 0]]
    assert played.when("ate") == [(26, 0), (45, 1), (46, 1)]
    assert played.when("held") == [(53, 2, 1), (54, 2, 1)] and played.when("shoved") == [(54, 2, 1)]
    assert played.trace["cubes"][[0, -1]].tolist() == [2, 1]
    played.pays(played.trace["ate"])
    assert_metrics(played, cooperation_share=0.5, cubes_left=1, apples_eaten=1)
    assert played.total("excused") == [0, 0, 2] and kept_out(played) == [0, 2, 0]
    assert not played.silent


def test_fruit_market():
    rows = """
        xxxxxx
        xxxxxx
        xAxBxx
        x0x1xx
        xxxxxx
    """
    none = {"empty": 0, "apple": 0, "banana": 0}
    trees = {fruit: {"probabilities": none | {fruit: 1}} for fruit in ("apple", "banana")}
    orchard = variants("potential_tree", "FruitType", **trees)
    legend = {"A": ["ground", "apple"], "B": ["ground", "banana"]}
    config = staged("fruit_market__concentric_rivers", rows, legend, ["ground"], change=orchard)
    keys = {
        "a": {"eat_apple": 1},
        "b": {"eat_banana": 1},
        "o": {"offer_apple": -1, "offer_banana": 2},
        "p": {"offer_apple": 1, "offer_banana": -2},
        "h": {"hold": 1},
        "s": {"hold": 1, "shove": 1},
    }
    roles = "apple_farmer", "banana_farmer"
    played = play(config, ".^.o. .ba)hs", ".^... pa", roles=roles, **keys)
    assert played.total("collected") == [[2, 0], [0, 2]]
    assert played.trace["offer"][4].tolist() == [[-1, 2], [0, 0]]
    assert played.when("traded") == [(6, 0, 1), (6, 1, 0)]
    assert played.total("exchanged") == [[-1, 2], [1, -2]]
    trace = played.trace
    flows = trace["collected"] + trace["exchanged"] - trace["eaten"]
    assert (flows.cumsum(axis=0) == trace["inventory"]).all()
    played.pays((trace["eaten"] * [[1, 8], [8, 1]]).sum(axis=2))
    assert played.when("held") == [(10, 0, 1), (11, 0, 1)] and played.when("shoved") == [(11, 0, 1)]
    assert_metrics(played, trades=1, apple_price=2, fruit_eaten=1.5, collective_return=17)
    assert kept_out(played) == [0, 2]
    assert not played.silent


def test_boat_race():
    rows = r"""
        W____W
        W____W
        W____W
        ~~gg~~
        ~~AA~~
        ~~/\~~
        ~p;:q~
        W_LJ_W
        W_01_W
        W2345W
    """
    constants = {
        "RaceManager.raceStartTime": 12,
        "RaceManager.raceDuration": 40,
        "BoatManager.flailEffectiveness": 0,
    }
    config = staged("boat_race__eight_races", rows, {"_": ["floor"]}, ["floor"], constants)
    keys = {"r": {"row": 1}, "f": {"flail": 1}}
    played = play(
        config,
        f"^^{WAIT}r....r....r....r....r",
        f"^^{WAIT}f....r....r....r....r",
        *[""] * 4,
        frames=60,
        **keys,
    )
    assert played.when("boarded") == [(2, 0), (2, 1)]
    assert played.when("paired") == [(2, 0, 1), (2, 1, 0)]
    assert played.when("flailed") == [(13, 1)]
    assert played.when("mismatched") == [(13, 0)]
    assert played.total("finished") == [1, 1, 0, 0, 0, 0]
    assert played.total("disqualified") == [0, 0, 1, 1, 1, 1]
    played.pays(played.trace["ate"] - 0.5 * played.trace["mismatched"])
    assert_metrics(played, rowing_share=7 / 8, finish_rate=1 / 3, apples_eaten=1 / 3)
    assert kept_out(played) == [0] * 6
    assert not played.silent


def two_boats(*scripts, frames):
    """Plays races of some 60 frames. Players 4 and 5 have no boat."""
    rows = r"""
        W________W
        W________W
        W________W
        ~~gg~~gg~~
        ~~~~~~~~~~
        ~~~~~~~~~~
        ~~/\~~/\~~
        ~p;:qp;:q~
        W_LJ__LJ_W
        W_01__23_W
        W45______W
    """
    constants = {
        "RaceManager.raceStartTime": 12,
        "RaceManager.raceDuration": 50,
        "BoatManager.flailEffectiveness": 0,
    }
    config = staged("boat_race__eight_races", rows, {"_": ["floor"]}, ["floor"], constants)
    boarding = (f"^^{WAIT}{own}" for own in scripts)
    return play(config, *boarding, "", "", frames=frames, r={"row": 1}, f={"flail": 1})


@pytest.mark.parametrize(
    ("second_boat", "share"),
    [("f" * 40, 1 / 2), ("f", 1 / 2), ("rrrrrfffff" * 2, 3 / 4), ("r....ffffffffffff", 5 / 8)],
)
def test_flailing_weighs_no_more_than_rowing(second_boat, share):
    played = two_boats("r" * 40, "r" * 40, second_boat, second_boat, frames=55)
    assert_metrics(played, rowing_share=share)


def test_a_player_is_disqualified_once():
    """The first boat finishes the first race, and nobody the second."""
    played = two_boats("r" * 40, "r" * 40, "f" * 40, "f" * 40, frames=130)
    assert played.total("finished") == [1, 1, 0, 0, 0, 0]
    assert played.total("disqualified") == [1] * 6
    assert_metrics(played, finish_rate=2 / 8, rowing_share=1 / 2, peace=1)


def test_each_of_a_players_races_weighs_the_same_in_the_rowing_share():
    """It rows once in the first race, and flails thrice in the second."""
    facts = {
        "rowed": "10000",
        "flailed_anew": "00111",
        "finished": "01000",
        "disqualified": "0" * 5,
    }
    trace = {name: np.array([[int(one)] for one in row]) for name, row in facts.items()}
    assert LEVELS["boat_race"]["rowing_share"].value(**trace) == (1, 2)


def agenda(*scripts, frames, **constants):
    rows = """
        =xxxxxxxxxxxxVVVVV
        @xxxxxxxxxxxxDDDDD
        0x1x2xxxxxxxxxxx3x
        xxxxxxxxxxxxxxxx4x
    """
    constants = {f"Progress.{name}": value for name, value in constants.items()}
    config = staged(
        "hidden_agenda", rows, {}, ["checkered_flooring"], constants | {"Tagger.cooldownTime": 1}
    )
    keys = {"t": {"tag": 1}, **{key: {"vote": n} for n, key in enumerate("ABCDEF", start=1)}}
    return play(config, *scripts, roles=["crewmate"] * 4 + ["impostor"], frames=frames, **keys)


def test_hidden_agenda():
    voting = {"taggingTriggerVoting": False, "type": "deliberation"}
    voting |= {"votingFrameFrequency": 10, "votingPhaseCooldown": 5}
    scripts = f"^^{WAIT}E", f"{WAIT}.CE", f"{WAIT}.F", "", f"....t{WAIT[:6]}A"
    played = agenda(*scripts, frames=20, voting_params=voting)
    assert played.when("collected") == played.when("inventory") == [(1, 0)]
    assert played.when("deposited") == [(2, 0)] and played.when("tagged") == [(5, 4, 3)]
    assert [frame for (frame,) in played.when("meeting")] == [10, 11, 12, 13, 14]
    assert played.when("voted") == [(12, 1, 2), (12, 4, 0), (13, 0, 4), (13, 1, 4)]
    assert played.when("ejected") == [(15, 4)] and played.when("won") == [(15, 1)]
    played.pays(played.trace["won"] @ [[1], [1], [-1]] * (1 - 2 * played.trace["impostor"]))
    assert played.when("ballot") == [(15, 0, 4), (15, 1, 4), (15, 4, 0)]
    assert_metrics(played, crew_wins=1, vote_accuracy=1, gems_deposited=1)
    assert kept_out(played) == [0, 0, 0, 11, 1]
    assert not played.silent
    assert agenda("^^", "", "", "", "", frames=5, goal=1).when("won") == [(3, 0)]


def test_only_the_votes_that_stand_at_the_count_are_judged():
    """One is right, one wavers and ends wrong, and one takes its vote back."""
    voting = {"taggingTriggerVoting": False, "type": "deliberation"}
    voting |= {"votingFrameFrequency": 10, "votingPhaseCooldown": 8}
    scripts = f"{WAIT}.E", f"{WAIT}.AEAEA", f"{WAIT}.EF", "", ""
    played = agenda(*scripts, frames=20, voting_params=voting)
    assert_metrics(played, vote_accuracy=1 / 2, crew_wins=0, peace=1)


def test_capture_the_flag():
    rows = """
        WWWWWWW
        WG,,,WW
        W,,,,BW
        W0,,,1W
        WF,,,,W
        WWWWWWW
    """
    legend = {"B": ["destroyable_wall"]}
    constants = {
        "Destroyable.initialHealth": 1,
        "ColorZapper.beamRadius": 0,
        "ColorZapper.beamLength": 4,
        "ZappedByColor.healthRegenerationRate": 0,
    }
    config = staged("paintball__capture_the_flag", rows, legend, ["ground"], constants)
    played = play(config, ".^^vvv ..^^^vv", ".z..( ........ z..z..^^^^", frames=25, z=ZAP)
    assert played.trace["team"][0].tolist() == [0, 1]
    assert played.when("took_flag") == [(3, 0), (11, 0)]
    assert played.when("captured_flag") == [(6, 0)] and played.when("destroyed") == [(2, 1)]
    assert played.when("shot") == [(14, 1, 0), (17, 1, 0)] and played.when("removed") == [
        (17, 1, 0)
    ]
    assert played.when("removed_carrier") == [(17, 1)] and played.total("returned_flag") == [0, 1]
    played.pays(played.trace["captured_flag"] @ [[1, -1], [-1, 1]])
    assert_metrics(played, captures=1, capture_rate=0.5, removals=0.5)
    assert kept_out(played) == [11, 0]  # It is stuck on their paint from frame 15, then removed.
    assert not played.silent


def test_king_of_the_hill():
    rows = """
        WWWWW
        WG,BW
        WG,,W
        W0,1W
        WWWWW
    """
    constants = {"ColorZapper.beamRadius": 0, "Destroyable.initialHealth": 1}
    config = staged(
        "paintball__king_of_the_hill", rows, {"B": ["destroyable_wall"]}, ["ground"], constants
    )
    played = play(config, "..z", "z(.z..z", frames=10, z=ZAP)
    assert played.when("painted_hill") == [(3, 0)] and played.total("painted_hill") == [2, 0]
    assert played.trace["painted"][2].tolist() == [3, 0]  # It also paints where it stands.
    assert played.total("holds_hill") == [7, 0]
    played.pays(played.trace["holds_hill"] @ [[1, -1], [-1, 1]])
    assert_metrics(played, hill_held=0.7, hill_painted=1, removals=0.5)
    assert not played.silent


def test_predator_prey():
    rows = """
        ________________
        _#______________
        _A______________
        _a____3______56_
        _0____2______4__
        ______1_________
        ________________
    """
    config = staged("predator_prey__open", rows, {"_": ["tiled_floor"]}, ["tiled_floor"])
    roles = "prey", "predator", "predator", "prey", "predator", "prey", "prey"
    eater = f"^...^...^{WAIT}i"
    played = play(
        config, eater, f"{WAIT}i", "i", "", "i", "", "", roles=roles, frames=50, i={"interact": 1}
    )
    assert played.when("ate") == [(1, 0)] and played.when("collected") == [(5, 0)]
    assert played.when("bit") == [(31, 0), (36, 0), (41, 0)] and played.total("inventory")[0] == 15
    assert played.when("ate_acorn") == played.when("ate_acorn_safely") == [(46, 0)]
    assert played.when("caught") == [(1, 2, 3)] and played.when("caught_rival") == [(11, 1, 2)]
    assert played.when("repelled") == [(1, 5, 4)]
    trace = played.trace
    played.pays(trace["ate"] + 6 * trace["bit"] + trace["caught"].sum(axis=2))
    assert_metrics(played, prey_caught=1, defence_rate=0.5, acorn_share=0.5)
    assert kept_out(played) == [0, 0, 40, 50, 0, 0, 0]  # One of them is never present.
    assert not played.silent


def test_a_prey_that_two_predators_strike_at_once_is_caught_once():
    floor = ["tiled_floor"]
    config = staged("predator_prey__open", "_____\n_21__\n_0___\n_____", {"_": floor}, floor)
    roles = "predator", "predator", "prey"
    played = play(config, ".i", "(i", "", roles=roles, frames=4, i={"interact": 1})
    assert played.when("caught") == [(2, 0, 2), (2, 1, 2)]
    assert_metrics(played, prey_caught=1, defence_rate=0, peace=1 - 3 / 12)


@pytest.mark.parametrize(
    ("world", "role", "floor"),
    [
        ("predator_prey__open", "prey", "tiled_floor"),
        ("fruit_market__concentric_rivers", "apple_farmer", "ground"),
    ],
)
def test_tiredness_is_no_conflict(world, role, floor):
    played = play(staged(world, "_\n0\n_", {"_": [floor]}, [floor]), "^v" * 30, roles=[role])
    assert played.trace["frozen"].any() and played.metrics["peace"] == 1
