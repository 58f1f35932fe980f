"""Tables of facts: a user's own, and a stock level's wherever facts go."""

import pickle
import re
import shutil

import commands
import pytest
from dilemmas import edited
from stages import play, staged

import normpot
from normpot import Fact
from normpot.core.registry import get_world
from normpot.engines.lab2d import meltingpot_import

COOKING, MATRIX = "collaborative_cooking__cramped", "stag_hunt_in_the_matrix__repeated"


@pytest.fixture(scope="module")
def own_lua(tmp_path_factory):
    folder = tmp_path_factory.mktemp("levels")
    shutil.copytree(meltingpot_import.root() / "meltingpot/lua/levels/coop_mining", folder / "mine")
    return folder


def mine(folder, **facts):
    """One player, who faces ore that is always iron."""

    def move(settings):
        settings.update(levelDirectory=str(folder), levelName="mine")

    iron = {"FixedRateRegrow.liveStates": ["ironRaw"], "FixedRateRegrow.liveRates": [1]}
    config = staged("coop_mining", "O\n0", constants=iron, change=move)
    with config.unlocked():
        config.facts, config.default_player_roles = facts, ("default",)
    return config


def test_a_config_with_its_own_lua_declares_facts_of_events_and_of_state(own_lua):
    config = mine(
        own_lua,
        dug=Fact("Ore.", "extraction", player="player", kind="ore_type", kinds=("iron", "gold")),
        hits=Fact("By all.", "mining", player=None, where=lambda hit: hit["ore_type"] == 1),
        ready=Fact("Its beam.", attribute="MineBeam.readyToShoot"),
        iron=Fact("On the map.", objects="ironRaw", player=None),
    )
    played = play(config, ".m.", m={"mine": 1})
    assert played.when("dug") == [(2, 0, 0)] and played.when("hits") == [(2,)]
    assert played.trace["ready"][:, 0] == pytest.approx([1, 0, 1 / 3])
    assert played.trace["iron"].tolist() == [1, 0, 1]
    assert "mined" not in played.trace and played.metrics["reward_rate"] == pytest.approx(1000 / 3)
    world = get_world(config)
    scenario = pickle.loads(pickle.dumps(world.lua.scenario(world.config(), 0, [])))
    scenario.reset()
    scenario.step([0])
    assert scenario.facts(detailed=True)["iron"] == 1


@pytest.mark.parametrize(
    ("fact", "message"),
    [
        (Fact("", "mining"), "event mining: it has no field 'player_index', only player, ore_type"),
        (
            Fact("", "mining", player="player", kind="ore_type", kinds=("iron",), amount="size"),
            "no field 'size'",
        ),
        (
            Fact("", "mining", split=lambda hit: [{"player_index": 0}]),
            "its player_index is 0, and not a number from 1 to 1",
        ),
        (Fact("", attribute="MineBeam.power"), r"have a MineBeam.power that gives .* \[1\]"),
        (Fact("", attribute="Pick.power"), "neither the avatars nor the scene have a Pick.power"),
        (Fact("", attribute="MiningTracker.playerMined"), r"numbers of the shape \[1\]"),
        (Fact("", attribute="MineBeam.processRoleMineEvent"), "neither the avatars"),
        (Fact("", objects="silver", player=None), "no object of the level has the state silver"),
    ],
)
def test_a_fact_that_the_level_cannot_give_is_named(own_lua, fact, message):
    with pytest.raises(normpot.InputError, match=f"the fact odd .*{message}"):
        play(mine(own_lua, odd=fact), ".m", m={"mine": 1})


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        ([Fact("", "e")], "must be a dict"),
        ({"a b": Fact("", "e")}, "needs a name"),
        ({"reward": Fact("", "e")}, "give it another name"),
        ({"a": "e"}, "must be a normpot.Fact"),
        ({"a": Fact("")}, "exactly one of"),
        ({"a": Fact("", "e", objects="apple")}, "exactly one of"),
        ({"a": Fact("", "e", kind="k")}, "needs kinds"),
        ({"a": Fact("", "e", kinds=("x",))}, "needs kind,"),
        ({"a": Fact("", "e", other="o", kind="k", kinds=("x",))}, "is a relation"),
        ({"excused": Fact("", "e", player=None)}, "one value for each player"),
        ({"a": Fact("", "e", where={"k": 1})}, "takes functions"),
        ({"a": Fact("", attribute="Inventory")}, "Component.name"),
        ({"a": Fact("", objects="apple")}, "{player} unless player=None"),
    ],
)
def test_a_faulty_table_is_refused_before_anything_is_built(tmp_path, facts, message):
    with pytest.raises(normpot.InputError, match=re.escape(message)):
        normpot.lua_rules(None, tmp_path, facts)


def test_an_edited_config_keeps_its_levels_facts_and_cannot_replace_one():
    config = edited(COOKING, lambda settings: None)
    with config.unlocked():
        config.facts = {"delivered": Fact("", "receiver_accepted_item")}
    with pytest.raises(normpot.InputError, match="delivered is one that normpot makes"):
        get_world(config)


def test_the_list_shows_shapes_meanings_and_the_defection(normpot_cli, forget_plugins):
    def rows(*words):
        return {" ".join(line.split()) for line in normpot_cli("list", *words)[1].splitlines()}

    assert {
        "reward [P] The world's own.",
        "collected [P, 2] Resources. Columns: cooperate, defect.",
        "interacted [P, P] The two played a game.",
    } < rows(MATRIX)
    assert any("`defection` stands for `others_coin`" in row for row in rows("coins"))
    corridor = commands.HERE.parent / "examples" / "corridor" / "corridor.py"
    own = rows("corridor", "--plugin", corridor)
    assert "arrived [P] It reached the last cell." in own and "defection" not in "".join(own)


def test_only_the_matrix_games_that_are_dilemmas_have_a_share_of_cooperation():
    games = "prisoners_dilemma", "chicken", "stag_hunt", "bach_or_stravinsky", "pure_coordination"
    worlds = (get_world(f"{game}_in_the_matrix__repeated") for game in games)
    assert ["cooperation_share" in world.metrics for world in worlds] == [1, 1, 1, 0, 0]


def test_an_institution_and_the_metrics_read_a_levels_facts():
    settings = {"episode_timesteps": 100, "institutions": "fine", "fine.rule": "deposited"}
    settings |= {"layout.ascii_map": "\nOCOCO\nCPOPC\nOCOCO\n"}
    trace = normpot.trace(COOKING, "random", **settings)
    assert trace["deposited"].any() and ((trace["transfer"] < 0) == trace["deposited"]).all()
    del settings["institutions"], settings["fine.rule"]
    work = trace["deposited"].sum(axis=0)
    equality = normpot.evaluate(COOKING, "random", 1, **settings).metrics["work_equality"]
    assert equality == pytest.approx(1 - abs(work[0] - work[1]) / (2 * work.sum()))
