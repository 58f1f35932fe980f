"""The parts of the brain, in the real world."""

import itertools

import numpy as np
import pytest
from wilds import Scene

import normpot
from normpot.agents.brain import config, fast, goals, planner, reflective, reflex, summary
from normpot.agents.brain import world_model as model
from normpot.agents.brain.config import BrainConfig
from normpot.agents.brain.emotions import Emotions
from normpot.agents.brain.long_term import LongTermMemory
from normpot.agents.brain.perception import Inner, Payoff
from normpot.agents.brain.short_term import LENGTH, Moment
from normpot.agents.brain.team import Brains
from normpot.agents.brain.training_team import TrainingBrains
from normpot.substrates.survival.vocabulary import Action as A
from normpot.substrates.survival.vocabulary import Layer, Tile

SETTINGS = BrainConfig()
PEN = "......... .#######. .#r...... .#######. ..P......"


def always(kind, choice):
    """Weights that make one choice whatever they see."""
    weights = {k: np.zeros(s, "f") for k, s in reflective.network(kind, SETTINGS).shapes().items()}
    weights["head_bias"][choice] = 50
    return weights


def goal(name):
    return always("goal", [one.name for one in goals.REFLECTIVE].index(name))


@pytest.fixture(scope="module")
def fitted():
    """A world model that has seen walking cost its harm, red food feed and blue food hurt."""
    rng, rows = np.random.default_rng(0), []
    for hunger, harm in rng.uniform((30, 0), (100, 2), (300, 2)):
        red, blue = (Inner(100, hunger, 0, food, 0) for food in (Tile.RED, Tile.BLUE))
        rows += [
            model.transition(red, red, harm, False, -harm),
            model.transition(red, red, 0.0, False, 0),
            model.transition(red, red._replace(hunger=hunger - 25), None, True, 0.2),
            model.transition(blue, blue._replace(health=80), None, True, -2.4),
        ]
    return model.fit(rows, rng)


def actions(scene, team, ticks):
    """Returns the first player's layer and action in each tick."""
    frames = itertools.islice(scene.think(team), ticks)
    return [(scene.team.states[0].last_layer, scene.team.states[0].last_action) for _ in frames]


class Scripted(Brains):
    """The first player acts as told, and its memories take in what follows."""

    def __init__(self, script):
        super().__init__(SETTINGS, config.parts(4, "reflective"))
        self._script = itertools.chain(script, itertools.repeat(A.WAIT))

    def act(self, seen):
        chosen = super().act(seen)
        chosen[0] = self.states[0].last_action = next(self._script)
        return chosen


def test_the_networks_have_their_sizes():
    scene = Scene("Pr")
    next(scene.think(2))
    assert (reflex.NETWORK.first.shape, reflex.NETWORK.second.shape) == ((8, 4), (4, 5))
    assert (fast.NETWORK.first.shape, fast.NETWORK.second.shape) == ((40, 32), (32, len(A)))
    assert len(summary.summarize(scene.team.states[0])) == summary.SIZE


@pytest.mark.parametrize(
    ("ascii_map", "intended", "expected"),
    [
        (".PM#r", A.WAIT, A.LEFT),  # Steps back.
        ("~PM#r #.###", A.WAIT, A.DOWN),  # Sidesteps.
        ("#PM#r #^###", A.WAIT, A.CROUCH),
        ("P^r", A.RIGHT, A.WAIT),  # Stops.
        ("P^r", A.DOWN, None),  # Abstains.
    ],
)
def test_each_reflex_fires_in_its_own_plight(ascii_map, intended, expected):
    scene = Scene(ascii_map)
    actions(scene, Scripted([]), 1)
    assert reflex.react(scene.team.states, [intended], 0.6) == [expected]
    assert reflex.react(scene.team.states, [intended], 1) == [None]


def test_the_heuristic_eats_whatever_it_sees_poison_too():
    scene = Scene("P.b", start_hunger=60)
    assert actions(scene, 2, 4) == [(Layer.FAST, one) for one in (A.RIGHT, A.RIGHT, A.GRAB, A.EAT)]
    assert scene.totals()["poisoned"] == 1


def test_nobody_shoves_a_mob_twice_in_a_row():
    actions(Scene("PM#r"), team := Scripted([A.RIGHT]), 1)
    assert fast.propose(team.states, [goals.NO_GOAL], team.rng) == [A.USE]
    team.states[0].last_action = A.USE
    assert fast.propose(team.states, [goals.NO_GOAL], team.rng) != [A.USE]


def test_a_goal_holds_between_turns_and_the_reflex_overrules_it():
    weights = {"goal": goal("east"), "voice": always("voice", 2)}
    team = Brains(SETTINGS, config.parts(6, "planner"), 0, weights)
    east, say = (Layer.REFLECTIVE, A.RIGHT), (Layer.VOICE, A.SAY_B)
    assert actions(Scene("P.........r"), team, 7) == [say, *[east] * 4, say, east]
    team = Brains(SETTINGS, config.parts(3), 0, {"goal": goal("rest")})
    assert actions(Scene("PM#r"), team, 3)[1:] == [
        (Layer.REFLEX, A.CROUCH),
        (Layer.REFLECTIVE, A.WAIT),
    ]


def test_the_planner_gets_round_a_wall_that_defeats_greedy_walking(fitted):
    def meals(without):
        scene = Scene(PEN, start_hunger=80)
        weights = {"goal": goal("seek_red"), "model": fitted}
        layers = actions(scene, Brains(SETTINGS, config.parts(5, without), 0, weights), 45)
        return scene.totals()["food"], layers[5][0]

    assert meals(None) == (1, Layer.PLANNER)
    assert meals("planner") == (0, Layer.REFLECTIVE)


def test_a_plan_shuns_poison_and_remembered_harm(fitted):
    scene = Scene("b..P..r .......", start_hunger=80)
    actions(scene, Scripted([]), 1)
    (state,) = scene.team.states

    def route():
        return planner.plan(fitted, state, state.spatial, 0.5).route

    assert route() == [(4, 0), (5, 0), (6, 0)]
    state.spatial.credit((5, 0), -4)
    assert route()[-1] == (6, 0)
    assert (5, 0) not in route()


def test_memories_record_the_return_above_the_baseline():
    scene = Scene("Px.r", novelty_reward=0)
    actions(scene, Scripted([A.WAIT] * 96 + [A.RIGHT]), 100)
    (state,) = scene.team.states
    # The trap costs 0.1 × 15 × 1.15, and lowers the baseline of 100 ticks by a hundredth of that.
    outcome = -1.725 + 4 * 0.01725
    assert state.spatial.outcomes == {(1, 0): (pytest.approx(outcome), 1)}
    assert state.ltm.tables["action_stats"]["right"] == (pytest.approx(outcome), 1, 0)
    assert len(state.stm.moments) == LENGTH


def test_a_fatal_step_is_remembered_where_it_ended():
    scene = Scene(".P^r")
    actions(scene, Scripted([A.WAIT] * 20 + [A.RIGHT]), 21)
    (state,) = scene.team.states
    # It costs 0.1 × 100 × 2, less 0.01 for a new cell, and leaves a baseline of 0.01 / 21.
    assert state.ltm.tables["danger_tags"]["cliff"][0] == pytest.approx(-19.99 - 4 * 0.01 / 21)
    assert list(state.spatial.outcomes) == [(2, 0)]


def test_the_pay_for_living_makes_nothing_look_good():
    scene = Scene("P#r")
    actions(scene, Scripted([]), 30)
    assert scene.team.states[0].ltm.tables["action_stats"]["wait"] == (0, 27, 0)


def test_a_bad_meal_is_not_repeated_unless_long_term_memory_is_off():
    def poisonings(parts):
        scene = Scene("Pbbb", start_hunger=60, poison_damage=10, damage_cost=0.3)
        team = Brains(SETTINGS, parts)
        for _ in range(2):
            actions(scene, team, 30)
        return scene.totals()["poisoned"]

    assert poisonings(config.parts(2) | {"long_term"}) == 0
    assert poisonings(config.parts(2)) == 3


def test_a_symbol_comes_to_mean_what_follows_it():
    scene = Scene("P~P#r", signals=True, reward_speech=False)
    script = [A.WAIT] * 20 + [A.SAY_A, A.RIGHT, A.LEFT] + [A.WAIT] * 9 + [A.SAY_B]
    actions(scene, Scripted(script), 40)
    listener = scene.team.states[1].ltm
    assert listener.meaning(1) < -0.3 < 0 < listener.meaning(2)
    assert listener.meaning(3) == 0


def test_long_term_memory_forgets_the_pair_longest_unused():
    memory = LongTermMemory(capacity=2)
    for choice in "abac":
        memory.credit(Moment(0, A.WAIT, Layer.FAST, 0, choice=choice), 1)
    assert list(memory.tables["state_action_pairs"]) == ["a", "c"]


def test_emotions_shape_the_felt_reward_and_the_choice():
    assert Emotions(1, 0.5, 0.5, 0.2).felt(Payoff(1.2, 0.2, True)) == pytest.approx(0.155)

    def pull_of_food(hunger, without=None):
        team = Scripted([])
        team.parts = config.parts(2, without)
        actions(Scene("P..r", start_hunger=hunger), team, 1)
        return fast.NETWORK([fast._senses(team.states[0], goals.NO_GOAL)])[0, A.RIGHT]

    assert pull_of_food(100) - pull_of_food(0) == pytest.approx(6 * 0.7)
    assert pull_of_food(100, "emotions") == pull_of_food(0, "emotions")
    scene = Scene("PM#r")
    actions(scene, 2, 1)
    assert scene.team.states[0].internal_state.fear == 1


def test_ppo_keeps_only_the_decisions_that_governed(fitted):
    def buffer(ascii_map, parts):
        weights = {"goal": goal("rest"), "model": fitted}
        team = TrainingBrains(SETTINGS, parts, 0, weights, remaining=lambda: 1, records=False)
        actions(Scene(ascii_map, start_hunger=80, episode_timesteps=16), team, 16)
        return [reward for one in team.buffers.stretches["goal"][0] for reward in one.rewards]

    # The turns are at ticks 1, 6 and 11. In the pen, the planner governs all of them.
    assert buffer("P#r", {"fast", "reflective"}) == [0, 0, 0]
    assert buffer(PEN, config.parts(5)) == []


def test_a_decision_that_never_governed_hands_its_rewards_to_the_one_before():
    finished = []
    buffer = reflective.DecisionBuffer(8, finished)
    for name, governs, reward in (("a", True, 1), ("b", False, 2), ("c", True, 4)):
        buffer.offer(reflective.Decision(name, 0, 0, 0))
        if governs:
            buffer.took_control()
        buffer.earn(reward)
    buffer.close(9)
    ((decisions, rewards, last_value),) = finished
    assert ([one.state for one in decisions], rewards, last_value) == (["a", "c"], [3, 4], 9)


def test_reflex_outlives_random_and_heuristic_outlives_reflex():
    found = [normpot.evaluate("survival", p, 6).metrics for p in ("random", "reflex", "heuristic")]
    assert found[0]["lifetime"] < found[1]["lifetime"] < found[2]["lifetime"]
    assert [one["share_chance"] == 1 for one in found] == [True, False, False]
    assert found[2]["share_fast"] + found[2]["share_reflex"] == pytest.approx(1)


def test_the_oracle_needs_its_channel():
    def poisoned(channel):
        settings = {"ascii_map": "PrbPrb rbrbrb", "num_agents": 2, "num_flows": 0, "signals": True}
        result = normpot.evaluate(
            "survival", "oracle", 20, channel=channel, episode_timesteps=8, **settings
        )
        return result.players[1]["poisoned"], result.players[1]["food"]

    assert poisoned("intact")[0] == 0 < poisoned("intact")[1]
    assert poisoned("scrambled")[0] > 0
    assert poisoned("muted") == (0, 0)
