"""Each part of the integrated brain has its effect on what it does, in the real world."""

import itertools

import jax
import numpy as np
import pytest
from wilds import Scene

from normpot.agents.brain import config, reflective
from normpot.agents.brain import world_model as model
from normpot.agents.brain.emotions import Emotions
from normpot.agents.brain.integrated import fast, goals, networks, planner, reflex, summary
from normpot.agents.brain.integrated.appetite import appetite, trust
from normpot.agents.brain.integrated.config import IntegratedConfig
from normpot.agents.brain.integrated.goals import Intent
from normpot.agents.brain.integrated.team import IntegratedBrains
from normpot.agents.brain.integrated.training_team import IntegratedTraining
from normpot.agents.brain.long_term import Record
from normpot.substrates.survival.vocabulary import Action as A
from normpot.substrates.survival.vocabulary import Layer, Tile

SETTINGS = IntegratedConfig()
GOALS = {goal.name: goal for goal in goals.GOALS}
REMEMBERS = config.parts(4, "reflective")
PLANS = REMEMBERS | {"planner"}


def always(kind, *choices):
    """Weights for as many networks, each of which makes one choice whatever it sees."""
    shapes = networks.network(kind, SETTINGS).shapes()
    weights = {name: np.zeros((len(choices), *shape), "f") for name, shape in shapes.items()}
    weights["head_bias"][range(len(choices)), choices] = 50
    return weights


def goal(name):
    return always("goal", list(GOALS).index(name))


# A world model by hand: any meal stills a quarter of the hunger, and nothing else happens.
MODEL = {name: np.zeros((1, *shape), "f") for name, shape in model.SHAPES.items()}
MODEL["first"][0, -3:, 0], MODEL["second"][0, 0, 1] = 1, -0.25 * 5


def brains(parts, **weights):
    return IntegratedBrains(SETTINGS, parts, 0, weights | {"model": MODEL})


class Scripted(IntegratedBrains):
    """Each player acts as told and then waits, and its memories take in what follows."""

    def __init__(self, *scripts, parts=REMEMBERS):
        super().__init__(SETTINGS, parts)
        self._scripts = [itertools.chain(one, itertools.repeat(A.WAIT)) for one in scripts]

    def act(self, seen):
        super().act(seen)
        chosen = [next(script) for script in self._scripts]
        for seat, action in enumerate(chosen):
            self.overruled(seat, action)
        return chosen


def live(scene, team, ticks):
    """Returns the first player's layer and action in each tick."""
    frames = itertools.islice(scene.think(team), ticks)
    return [(team.states[0].last_layer, team.states[0].last_action) for _ in frames]


def state_after(scene, *scripts, parts=REMEMBERS):
    live(scene, team := Scripted(*scripts, parts=parts), max(map(len, scripts)))
    return team.states[0]


def test_the_networks_have_their_sizes():
    state = state_after(Scene("Pr"), [A.WAIT])
    assert (reflex.NETWORK.first.shape, fast.NETWORK.first.shape) == ((8, 4), (36, 32))
    sizes = {"goal": len(summary.for_goal(state, False)), "voice": len(summary.for_voice(state))}
    assert sizes == summary.SIZES


@pytest.mark.parametrize(
    ("ascii_map", "first", "intended", "expected"),
    [
        (".PM#r", A.WAIT, A.WAIT, A.LEFT),
        (".PM#r #.###", A.WAIT, A.DOWN, A.DOWN),  # The step that it meant to take will do.
        ("~PM#r #.###", A.WAIT, A.LEFT, A.DOWN),
        ("#PM#r #^###", A.WAIT, A.WAIT, A.CROUCH),
        (".PM#r", A.RIGHT, A.WAIT, A.USE),
        ("P^r", A.WAIT, A.RIGHT, A.WAIT),
        ("P^r", A.WAIT, A.DOWN, None),
    ],
)
def test_each_reflex_fires_in_its_own_plight(ascii_map, first, intended, expected):
    assert reflex.react([state_after(Scene(ascii_map), [first])], [intended], 0.6) == [expected]


@pytest.mark.parametrize(
    ("change", "expected"),
    [({}, A.LEFT), *(({name: 1}, None) for name in ("danger", "fear", "pain", "health"))],
)
def test_danger_fear_pain_and_health_each_decide_whether_it_backs_off(change, expected):
    state = state_after(Scene(".PM#r"), [A.WAIT])
    state.sees.sounds = []
    state.sees.internal = state.sees.internal._replace(health=100 if "health" in change else 50)
    state.internal_state = Emotions(fear="fear" not in change, pain=0.25 * ("pain" not in change))
    if "danger" in change:
        state.sees.nearest[Tile.MOB] = (2, 0)
    assert reflex.react([state], [A.WAIT], 0.6) == [expected]


def test_only_the_reflex_answers_an_ambush():
    def damage(without):
        """Sated, and with food in hand, it would stand still."""
        scene = Scene(".... .rP. ....", ambush_probability=1, start_hunger=0)
        live(scene, brains(config.parts(2, without)), 30)
        return scene.totals()["damage_mobs"]

    assert damage(None) == 0 < damage("reflex")


def test_a_fright_at_a_brink_teaches_the_fast_layer_what_lava_is():
    scene, team = Scene("P~r", start_hunger=90), brains(REMEMBERS)
    assert live(scene, team, 1) == [(Layer.REFLEX, A.WAIT)]
    # A fright is −2, and one case is half believed.
    assert team.states[0].ltm.record("danger_tags", "lava") == (-2, 1, 0)
    assert team.states[0].tile_harms[Tile.LAVA] == 1
    for parts, first in ((REMEMBERS, Layer.FAST), (REMEMBERS - {"long_term"}, Layer.REFLEX)):
        wiser = IntegratedBrains(SETTINGS, parts, memories=[team.states[0].as_json()])
        assert live(Scene(".P~r", start_hunger=90), wiser, 1)[0][0] == first


@pytest.mark.parametrize("tile", ["~", "^"])
def test_the_planner_goes_round_what_long_term_memory_has_tagged(tile):
    state = state_after(Scene(f"P.{tile}r ....", start_hunger=80), [A.WAIT])

    def route():
        return planner.plan(networks.unstacked(MODEL)[0], state, Intent(), state.spatial, 0.1).route

    assert (2, 0) in route()
    state.ltm.note("danger_tags", {"~": "lava", "^": "cliff"}[tile], -2)
    state.review()
    assert (2, 0) not in route() and route()[-1] == (3, 0)


def test_the_record_of_an_action_tilts_the_choice():
    state = state_after(Scene("..... ..P.. ..... ..... ..... r...."), [A.WAIT])
    rng = np.random.default_rng(0)
    for name, action in (("left", A.LEFT), ("up", A.UP)):
        state.ltm.tables["action_stats"] = {name: Record(1.0, 99, 1.0)}
        state.review()
        chosen = fast.propose([state] * 50, [Intent()] * 50, [None] * 50, rng)
        assert chosen.count(action) > 45


def test_a_trap_is_remembered_on_its_own_cell_and_starvation_on_none():
    state = state_after(Scene("P.x.r", start_hunger=100), [A.RIGHT] * 3)
    assert state.spatial.outcomes == {(1, 0): (0, 1), (2, 0): (-1.5, 1), (3, 0): (0, 1)}


def test_memories_are_of_the_own_body_where_rewards_are_shared():
    state = state_after(Scene("P.#Px#r", signals=True), [A.RIGHT], [A.RIGHT])
    assert state.last_reward < 0.5 and state.spatial.outcomes == {(1, 0): (0, 1)}


@pytest.mark.parametrize(("without", "outcome"), [(None, -1.5 + 4 * 1.5 / 100), ("short_term", 0)])
def test_long_term_memory_is_fed_by_the_trace(without, outcome):
    script = [A.WAIT] * 96 + [A.CROUCH, A.RIGHT, A.WAIT, A.WAIT]
    state = state_after(Scene("Px.r"), script, parts=REMEMBERS - {without})
    assert state.ltm.record("action_stats", "crouch").avg_reward == pytest.approx(outcome)


def test_a_bad_meal_puts_it_off_until_short_term_memory_fades():
    def after(ticks, without=None):
        script = [A.RIGHT, A.GRAB, A.EAT] + [A.WAIT] * ticks
        return trust(state_after(Scene("Pb"), script, parts=config.parts(2, without)), Tile.BLUE)

    assert [after(0), after(25), after(100), after(1, "short_term")] == [0, 0.25, 1, 1]


@pytest.mark.parametrize(
    ("hunger", "without", "eats"), [(10, None, False), (40, None, True), (10, "emotions", True)]
)
def test_it_is_felt_hunger_that_makes_it_eat(hunger, without, eats):
    scene = Scene("Pr", start_hunger=hunger)
    live(scene, brains(config.parts(2, without)), 5)
    assert scene.totals()["food"] == eats


def test_a_hungry_brain_risks_a_doubtful_food():
    state = state_after(Scene("Pb"), [A.WAIT])
    state.ltm.tables["danger_tags"]["ate_blue"] = Record(0, 3, 1 / 3)
    assert trust(state, Tile.BLUE) == 0.5  # 1 − 3/4 × 2/3.
    state.internal_state = Emotions(hunger=0.5)
    assert appetite(state, Tile.BLUE) == pytest.approx(-0.05)
    state.internal_state = Emotions(hunger=1)
    assert appetite(state, Tile.BLUE) == pytest.approx(0.3)


def test_a_goal_blends_unless_the_reflective_layer_is_confident():
    def intent(logit):
        weights = goal("rest")
        weights["head_bias"] *= logit / 50
        live(Scene("P.r"), team := brains(config.parts(3), goal=weights), 1)
        return team.intents[0]

    # Among 12 goals, a logit of 2 gives a probability of 0.4.
    assert (intent(50).say, intent(2).say) == (1, 0.5)
    state = state_after(Scene("P..r"), [A.WAIT])
    for say, action in ((0.5, A.RIGHT), (1, A.WAIT)):
        rng = np.random.default_rng(0)
        assert fast.propose([state], [Intent(GOALS["rest"], say)], [1], rng) == [action]


@pytest.mark.parametrize(
    ("hunger", "say", "wants"), [(60, 0.5, False), (90, 0.5, True), (100, 1, False)]
)
def test_great_hunger_outweighs_an_unsure_wish_to_shun(hunger, say, wants):
    state = state_after(Scene("P.r", start_hunger=hunger), [A.WAIT])
    assert Intent(GOALS["shun red"], say).wants(state, Tile.RED) == wants


@pytest.mark.parametrize("name", GOALS)
def test_no_goal_forbids_eating_but_of_the_food_that_it_shuns(name):
    state = state_after(Scene("Pr", start_hunger=60), [A.RIGHT, A.GRAB])
    chosen = fast.propose([state], [Intent(GOALS[name], 1)], [None], np.random.default_rng(0))
    assert (chosen == [A.EAT]) == ("shun red" not in name)


def test_skirting_finds_the_way_into_a_pen():
    def meals(name):
        scene = Scene("....... .##.##. .#...#. .#.r.#. .#####. ...P... .......", start_hunger=60)
        live(scene, brains(config.parts(3), goal=goal(name)), 19)
        return scene.totals()["food"]

    assert (meals("skirt"), meals("defer")) == (1, 0)


def test_fleeing_keeps_it_further_from_a_mob():
    state = state_after(Scene("..P.r#M"), [A.WAIT])
    state.sees.nearest[Tile.MOB] = (3, 0)
    calm, fleeing = fast.NETWORK(
        [fast.senses(state, Intent(GOALS["flee"], k), None) for k in (0, 1)]
    )
    assert fleeing[A.RIGHT] < calm[A.RIGHT] - 2


def test_it_speaks_while_the_planner_governs():
    team = brains(PLANS | {"voice"}, voice=always("voice", 2))
    found = live(Scene("P..r"), team, 3)
    assert found == [(Layer.VOICE, A.SAY_B), *[(Layer.PLANNER, A.RIGHT)] * 2]


def test_a_word_is_filed_under_its_speaker_with_the_meal_that_followed():
    scene = Scene("Pbr#P", start_hunger=60)
    meal = [A.RIGHT, A.GRAB, A.EAT]
    state = state_after(scene, meal * 2, [A.SAY_A, A.WAIT, A.WAIT, A.SAY_D])
    meals = {key: own for key, own in state.ltm.tables["vocal_meanings"].items() if " " in key}
    assert meals == {"player1 A ate_blue": (-2, 1, 0), "player1 D ate_red": (1.25, 1, 1)}


@pytest.mark.parametrize("parts", [REMEMBERS, PLANS], ids=["fast", "planner"])
@pytest.mark.parametrize(("symbol", "way"), [(1, A.LEFT), (2, A.RIGHT)])
def test_a_word_turns_the_listener_to_another_food(parts, symbol, way):
    tables = {"action_stats": {}, "state_action_pairs": {}, "baseline": 0, "ticks": 0}
    tables["danger_tags"] = {f"ate_{c}": Record(0, 99, 0.5)._asdict() for c in ("red", "blue")}
    tables["vocal_meanings"] = {
        f"player1 {letter} ate_{color}": Record(0, 30, float(color == good))._asdict()
        for letter, good in (("A", "red"), ("B", "blue"))
        for color in ("red", "blue")
    }
    memories = [{"long_term": tables, "spatial": {"side": 1, "checksum": 0, "cells": {}}}]
    weights = {"model": MODEL, "voice": always("voice", 3, symbol)}
    settings = IntegratedConfig(planning_interval=1)
    team = IntegratedBrains(settings, parts | {"voice"}, 0, weights, memories)
    found = live(Scene("r..P..b#P", start_hunger=40), team, 4)
    assert found[1:] == [(Layer.PLANNER if parts is PLANS else Layer.FAST, way)] * 3


def test_numpy_decides_as_the_network_that_learns():
    net, rng = networks.network("voice", SETTINGS), np.random.default_rng(0)
    weights = {name: 0.3 * rng.standard_normal(shape, "f") for name, shape in net.shapes().items()}
    (chooser,) = networks.choosers("voice", SETTINGS, networks.stacked([weights]))
    row = rng.standard_normal(summary.SIZES["voice"], "f")
    seen = {"STATE": row[None], "OFFSETS": reflective.LEANINGS["voice"][None]}
    logits, value, *_ = jax.jit(net.step)(weights, net.blank_memory(1), seen)
    odds = np.exp(logits[0]) / np.exp(logits[0]).sum()
    decisions = chooser.decide([row] * 4000, rng)
    drawn = np.array([one.action for one in decisions])
    np.testing.assert_allclose(np.bincount(drawn, minlength=6) / 4000, odds, atol=0.03)
    np.testing.assert_allclose(np.exp([d.log_probability for d in decisions]), odds[drawn], 1e-3)
    assert decisions[0].value == pytest.approx(float(value[0]), abs=1e-4)


def test_with_separate_weights_each_learns_from_its_own_decisions():
    settings, weights = IntegratedConfig(shared_weights=False), {"voice": always("voice", 1, 4)}
    parts = {"fast", "voice"}
    team = IntegratedTraining(settings, parts, 0, weights, remaining=lambda: 1, records=False)
    live(Scene("P#P#r", episode_timesteps=20, speech_reward=0.5), team, 20)
    found = [
        [([one.action for one in stretch.decisions], stretch.rewards) for stretch in own]
        for own in team.buffers.stretches["voice"]
    ]
    assert found == [[([1, 1], [0.5, 0.5])], [([4, 4], [0.5, 0.5])]]
