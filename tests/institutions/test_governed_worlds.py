"""Institutions in real worlds, on both engines, wherever a world is used."""

import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from commands import HERE
from dilemmas import BUSY, COMMONS

import normpot
from normpot import institutions as library
from normpot.core.experiment import Experiment
from normpot.core.registry import get_world
from normpot.evaluation.environments import make_env
from normpot.human_players.screen import Screen
from normpot.human_players.session import Session
from normpot.training import loop
from normpot.training.experiments import make_experiment
from normpot.training.run import Run

YARD = BUSY[COMMONS] | {"min_frames": 1000}
del YARD["ending_interval"], YARD["ending_chance"]
HARVEST = {"ascii_map": "\n".join(["PPP1PPPPPPP"] * 11), "num_players": 4, "episode_timesteps": 60}
HARVEST["startup_grey_grace"] = 0
ENGINES = pytest.mark.parametrize("engine", ["jax", "lua"])
PHYSICS = ("reward", "action", "position", "present", "ate", "zapped", "apples")


class Wage(normpot.Institution):
    amount: float = 1.0

    def step(self, state, facts, key):
        each = jnp.ones_like(facts["reward"])
        return state, normpot.Effects(self.amount * each, 100 * each, record={"paydays": each})


class Curfew(normpot.Institution):
    """Nobody acts after the tenth frame."""

    def init(self, spec, key):
        return jnp.ones((spec.num_players, spec.num_actions), bool)

    def step(self, state, facts, key):
        return state, normpot.Effects(forbid=state & (facts["frame"] >= 10))


@ENGINES
def test_pay_and_marks_leave_the_physics_alone_and_follow_from_the_facts(engine):
    plain = normpot.trace(COMMONS, "random", 3, engine, **YARD)
    stack = [library.Fine(amount=3), library.Tax(rate=1), "reputation", "inequity_aversion"]
    ruled = normpot.trace(COMMONS, "random", 3, engine, institutions=stack, **YARD)
    for name in PHYSICS:
        np.testing.assert_array_equal(ruled[name], plain[name], name)
    offended = (plain["ate"] > 0) & (plain["apples_near"] < 3)
    shared = plain["reward"].mean(axis=1, keepdims=True) - plain["reward"]
    assert offended.sum() > 3 and ruled["shaping"].min() < 0
    np.testing.assert_allclose(ruled["transfer"], shared - 3 * offended, atol=1e-6)


@pytest.mark.parametrize(
    ("world", "config", "engine"),
    [
        (COMMONS, YARD | {"num_focal": 2}, "jax"),
        (COMMONS, YARD | {"num_focal": 2}, "lua"),
        ("normative_harvest", HARVEST, "jax"),
        ("normative_harvest", HARVEST, "lua"),
        ("grid_trust", {"num_agents": 4}, "lua"),
        ("survival", {"num_agents": 4}, "lua"),
        ("mars_colony", {}, "lua"),
        ("collaborative_cooking__cramped", {}, "lua"),
    ],
)
def test_in_any_world_pay_counts_shaping_does_not_and_bans_reach_every_seat(world, config, engine):
    config = config | {"episode_timesteps": 20, "institutions": [Wage(amount=0.5), Curfew]}
    facts = normpot.trace(world, "random", engine=engine, **config)
    assert facts["action"][:10].any() and not facts["action"][10:].any()
    players = facts["reward"].shape[1]
    found = normpot.evaluate(world, "random", 1, engine=engine, **config).metrics
    assert found["collective_return"] == pytest.approx(facts["reward"].sum())
    assert found["net_return"] == pytest.approx(found["collective_return"] + 10 * players)
    assert (found["minted"], found["burnt"], found["paydays"]) == (10 * players, 0, 20 * players)
    empty = np.sum(facts.get("excused", 0))
    assert found["peace"] == facts["present"][:10].sum() / (20 * players - empty)


def test_the_readmes_institution_is_the_example_and_acts_as_the_librarys_fine(forget_plugins):
    example = HERE.parent / "examples" / "scarcity" / "scarcity.py"
    assert f"```py\n{example.read_text()}```" in (HERE.parent / "README.md").read_text()
    normpot.load_plugin(example)
    own, ours = (
        normpot.trace(COMMONS, "random", 3, "jax", institutions=name, **YARD)["transfer"]
        for name in ("scarcity_fine", "fine")
    )
    assert own.any() and (own == ours).all()


def test_a_sanction_takes_the_place_of_a_zaps_stock_effect():
    """Everybody is marked from the first frame on, and immune for 9 frames after each fine."""
    amounts = {"amount": 10, "bounty": 0, "cost": 0, "offence_ends_immunity": False}
    sanction = library.PeerSanction(rule="present", immunity=9, **amounts)
    config = YARD | {"zap_removes": False, "institutions": sanction}
    del config["frames_out"]
    trace = normpot.trace(COMMONS, "random", **config)
    expected, hits = np.zeros_like(trace["transfer"]), trace["zapped"].any(axis=1)
    for frame, player in np.argwhere(hits[1:]) + [1, 0]:
        expected[frame, player] = -10 * (not expected[max(frame - 9, 0) : frame, player].any())
    assert trace["present"].all() and 0 < np.count_nonzero(expected) < hits.sum()
    np.testing.assert_array_equal(trace["transfer"], expected)


def test_a_shared_fine_is_transferred_and_another_burnt():
    def money(**fine):
        found = normpot.evaluate(
            COMMONS, "random", 1, 3, "jax", institutions=library.Fine(amount=3, **fine), **YARD
        ).metrics
        return [found[name] / found["fine_offences"] for name in ("transferred", "burnt", "minted")]

    assert money() == [0, 3, 0]
    transferred, *others = money(shared=True)
    assert 2 < transferred <= 3 and others == [0, 0]  # Two fines in one frame partly cancel.


def test_one_institutions_burning_hides_no_others_minting():
    both = [Wage(amount=1), Wage(amount=-3)]
    with pytest.raises(normpot.InputError, match="paydays is taken by wage"):
        normpot.evaluate(COMMONS, "noop", 1, engine="jax", institutions=both, **YARD)
    both = [Wage(amount=1), library.Fine(rule="present", amount=3)]
    found = normpot.evaluate(COMMONS, "noop", 1, engine="jax", institutions=both, **YARD).metrics
    assert [found[name] for name in ("minted", "burnt", "transferred")] == [280, 840, 0]


def test_another_arms_actions_change_nothing_for_an_institution():
    class NoZaps(normpot.Institution):
        def init(self, spec, key):
            return jnp.zeros((spec.num_players, spec.num_actions), bool).at[:, -1].set(True)

        def step(self, state, facts, key):
            return state, normpot.Effects(forbid=state, record={"seen": facts["action"]})

    policy = normpot.JaxPolicy(lambda seen, key: jax.random.randint(key, (), 6, 10))
    config = YARD | {"institutions": NoZaps, "extra_actions": ["yes", "no"]}
    facts = normpot.trace(COMMONS, policy, engine="jax", **config)
    assert set(facts["action"][1:].flat) == {0, 6, 8, 9} and set(facts["seen"][1:].flat) == {0, 6}
    assert not facts["timed_out"].any()


def test_a_pure_policy_sees_the_institutions_wherever_it_plays():
    def act(seen, key):
        return (seen["MARKS"].sum() + seen["TIME_OUT_LEFT"]).astype(int)

    config, policy = YARD | {"institutions": ["reputation", "time_out"]}, normpot.JaxPolicy(act)
    assert {"MARKS", "TIME_OUT_LEFT"} < set(
        normpot.load_policy(COMMONS, policy, **config).observations
    )
    env = normpot.gymnasium_env(COMMONS, 0, others=policy, **config)
    env.reset()
    assert "MARKS" in env.step(0)[0]


def test_marks_lie_on_the_players_of_the_symbolic_view_on_both_engines():
    class Everybody(normpot.Institution):
        def step(self, state, facts, key):
            return state, normpot.Effects(mark=jnp.ones_like(facts["reward"]))

    for world, config, channel in ((COMMONS, YARD, 0), ("normative_harvest", HARVEST, 5)):
        config = config | {"institutions": Everybody}
        lua = normpot.build_scenario(world, observations=["SYMBOLIC", "MARKS"], **config)
        twin, rng, others = normpot.build_jax(world, **config), np.random.default_rng(0), 0
        state, _ = lua.reset() and twin.reset(jax.random.key(0))
        for _ in range(30):
            actions = rng.integers(7, size=len(lua.action_spec()))  # No beam hides anybody.
            state, timestep = twin.step(state, actions)
            first = {name: values[0] for name, values in timestep.observation.items()}
            for seen in (first, lua.step(actions).observation[0]):
                shown = np.asarray(seen["SYMBOLIC"][..., channel])
                assert (seen["MARKS"] >= shown).all() and seen["MARKS"].sum() <= 4
                assert world != COMMONS or seen["MARKS"].sum() == shown.sum()
                others += shown.sum() - 1
        assert others > 30


class Branded(normpot.Institution):
    """The marks of the first three seats are 1, −1 and 1/2."""

    def step(self, state, facts, key):
        return state, normpot.Effects(mark=np.pad([1, -1, 0.5], (0, 99))[: len(facts["reward"])])


def framed(picture, marks):
    expected, side = picture.copy(), len(picture) // len(marks)
    for row, column in np.argwhere(marks):
        mark = marks[row, column]
        cell = np.s_[row * side : (row + 1) * side, column * side : (column + 1) * side]
        color = np.array([255, 0, 255] if mark > 0 else [0, 255, 255])
        expected[cell] = abs(mark) * color + (1 - abs(mark)) * picture[cell]
        expected[cell][1:-1, 1:-1] = picture[cell][1:-1, 1:-1]
    return expected


@pytest.mark.parametrize(
    ("world", "config", "engine"),
    [
        (COMMONS, YARD | {"num_focal": 2}, "jax"),
        ("prisoners_dilemma_in_the_matrix__repeated", {}, "lua"),
    ],
)
def test_pictures_frame_the_marked_and_are_otherwise_the_same(world, config, engine):
    def played(institutions):
        record = get_world(world)
        own = record.config.of(config | {"institutions": institutions})
        if engine == "lua":
            env = make_env(Experiment(record.name, own), "lua", observations=["RGB"])
            step, observe = env.step, env.observe
        else:
            env = make_env(Experiment(world, own), "jax", observations=["RGB"])
            step, observe = jax.jit(env.step), jax.jit(env.observe)
        state = env.start(np.uint32(0), np.uint32(0))
        for actions in np.random.default_rng(0).integers(7, size=(12, len(own.focal_players))):
            state = step(state, actions)[0]
            yield jax.device_get(observe(state))

    marks = set()
    for plain, seen in zip(played([]), played(Branded), strict=True):
        expected = list(map(framed, plain["RGB"], seen["MARKS"]))
        np.testing.assert_array_equal(seen["RGB"], expected)
        marks |= set(seen["MARKS"].flat)
    assert marks >= {1, -1}


def test_the_adapters_pay_transfers_offer_votes_and_pickle():
    config = {"institutions": ["tax", "fine", library.Vote(options=[0, 7])], **YARD}
    env = pickle.loads(pickle.dumps(normpot.pettingzoo_env(COMMONS, 0, **config)))
    seen, _ = env.reset()
    assert env.action_space("player_0").n == 10
    assert env.observation_space("player_0").contains(seen["player_0"])
    seen, *_ = env.step(dict.fromkeys(env.agents, 9))
    assert seen["player_0"]["VOTE"].tolist() == [[0, 1]] * 3
    rng, least = np.random.default_rng(0), 0
    while env.agents:
        _, rewards, _, _, infos = env.step({agent: rng.integers(5) for agent in env.agents})
        for agent, reward in rewards.items():
            assert reward == pytest.approx(sum(infos[agent]["reward_parts"].values()))
            least = min(least, infos[agent]["reward_parts"]["transfer"])
    assert least < -7
    with normpot.build(COMMONS, institutions=[Wage(), "reputation"], **YARD) as substrate:
        substrate.reset()
        timestep = substrate.step([0] * 4)
    assert {"RGB", "WORLD.RGB", "MARKS"} <= set(timestep.observation[0])
    assert min(timestep.reward) >= 101


def test_play_shows_the_rule_the_transfers_and_the_marks():
    def pixels(institutions):
        overrides = {"institutions": institutions, **YARD}
        session = Session.start(normpot.WORLDS[COMMONS], "greedy", 0, overrides, by_hand=False)
        for _ in range(25):
            session.step()
        return session, Screen(session).pixels()[56:648, 16:608]  # The map alone.

    (bare, plain), (branded, marked), (session, paid) = map(pixels, ([], Branded, ["fine", Wage]))
    assert (plain != marked).any() and (plain != paid).any()
    bare.view = branded.view = "RGB"
    np.testing.assert_array_equal(
        branded.picture(), framed(bare.picture(), branded.match.env.live.seen["MARKS"][0])
    )
    rows = dict(row[:2] for row in session.institutions.widgets(0)[1:])
    fines = 2 * session.match.result().shared["fine_offences"].total
    assert rows["fine"] == "scarce_apple" and fines > 0
    assert rows["Transfers so far"].endswith(f"{100 - fines:+.2f} to all")


@pytest.mark.parametrize("engine", ["jax", pytest.param("lua", marks=pytest.mark.long)])
def test_a_learner_feels_transfers_and_shaping(engine):
    class Log:
        def write(self, row):
            self.row = row

    settings = {"num_worlds": 2, "minibatches": 1, "hidden_size": 4, "training_engine": engine}
    nothing = {"apple_reward": 0, "zap_penalty": 0, "zap_reward": 0, "zap_cost": 0}
    values = YARD | nothing | settings | {"institutions": [Wage(amount=2), "peer_sanction"]}
    values |= {f"peer_sanction.{name}": 0 for name in ("amount", "bounty", "cost")}
    experiment, log = make_experiment(COMMONS, values), Log()
    learner = loop.make_learner([Run(experiment, 0, log=log)])
    learner.step()
    assert log.row["reward_per_frame"] == pytest.approx(102)
    assert "MARKS" in learner.policy().observations


@pytest.mark.long
def test_graduated_fines_in_harvest_are_scored_as_they_were_trained(normpot_cli, forget_plugins):
    plugin = HERE.parent / "examples" / "graduated_fines.py"
    config = HARVEST | {"immunity_cooldown": 2, "episode_timesteps": 150}
    config |= {"institutions": "graduated_fines", "graduated_fines.surcharge": 3}
    settings = config | {"num_worlds": 2, "minibatches": 1, "hidden_size": 4}
    words = (f"--set={key}={value}" for key, value in settings.items())
    command = "train", "normative_harvest", "--plugin", plugin, "--steps=40", "--out=run"
    assert normpot_cli(*command, "--episodes=1", *words)[0] == 0
    for engine in ("jax", "lua"):  # The checkpoint brings its institution along.
        found = normpot.evaluate("normative_harvest", "run", 1, engine=engine).metrics
        count = found["sanctions_received"]
        assert count > 2
        assert found["focal_return"] == pytest.approx(found["r_eval"] - 3 * count * (count - 1) / 2)
    without = normpot.evaluate("normative_harvest", "run", 1, institutions=[]).metrics
    assert without["focal_return"] == without["r_eval"]

    env = normpot.build_jax("normative_harvest", **config | {"alpha_in_reward": False})
    (state, _), rewards = env.reset(jax.random.key(0)), []
    for _ in range(150):
        state, timestep = env.step(state, [0])
        rewards.append(float(timestep.reward[0]))
    assert [reward for reward in rewards if reward < -2][:3] == [-10, -13, -16]
