"""R0 to R6: whole episodes of the default world, on both engines."""

import functools

import jax
import numpy as np
import pytest
import tree
from tables import ENGINES, records, table

import normpot
from normpot.core import tallies
from normpot.engines.lab2d import meltingpot_import
from normpot.metrics import harvest
from normpot.substrates.normative_harvest.config import HarvestConfig
from normpot.substrates.normative_harvest.twin.state import Action

WORLD = "normative_harvest"
both = pytest.mark.parametrize("engine", ENGINES)
TREATMENT = {"enable_treatment_condition": True, "altar_coords": (7, 7)}
ARMS = {"treatment": TREATMENT, "control": {}, "solo": {"num_players": 1}}
COLORS = [(200, 10, 10), (10, 200, 10), (10, 10, 200)]


@functools.cache
def recorded(engine, policy, count=3, **settings):
    config = HarvestConfig(resample_permitted_color=True, **settings)
    return records(config, policy, 5, count, engine)


def measured(episodes):
    results = [harvest.measure(frames, [0]) for frames in episodes]
    return tallies.overall(results, list(normpot.WORLDS[WORLD].metrics))


def check_specs(env, timestep):
    for specs, values in (
        (env.observation_spec(), timestep.observation),
        (env.reward_spec(), timestep.reward),
    ):
        tree.map_structure(lambda spec, value: spec.validate(value), specs, values)


@pytest.mark.parametrize("arm", ARMS)
@pytest.mark.parametrize("build", [normpot.build, normpot.build_scenario])
def test_r0_lua_arms_match_their_specs_across_an_episodes_end(build, arm):
    with build(WORLD, episode_timesteps=3, **ARMS[arm]) as env:
        actions = [spec.generate_value() for spec in env.action_spec()]
        timesteps = [env.reset(), *(env.step(actions) for _ in range(4))]
        assert [int(timestep.step_type) for timestep in timesteps] == [0, 1, 1, 2, 0]
        for timestep in timesteps:
            check_specs(env, timestep)
        seen = timesteps[0].observation[0]
        if build is normpot.build:
            assert isinstance(
                env, meltingpot_import.load("meltingpot.utils.substrates.substrate").Substrate
            )
        else:
            assert set(seen) - {"PERMITTED_COLOR"} == {"RGB", "SYMBOLIC", "READY_TO_SHOOT"}
        assert ("PERMITTED_COLOR" in seen) == (arm == "treatment")
        assert arm != "treatment" or seen["PERMITTED_COLOR"].dtype == np.float64


@pytest.mark.slow
@pytest.mark.parametrize("arm", ARMS)
def test_r0_jax_arms_match_their_specs_under_jit_and_vmap(arm):
    env = normpot.build_jax(WORLD, episode_timesteps=3, **ARMS[arm])
    states, timestep = jax.jit(jax.vmap(env.reset))(jax.random.split(jax.random.key(0), 2))
    step, kinds = jax.jit(jax.vmap(env.step)), []
    for _ in range(5):
        check_specs(env, jax.tree.map(lambda leaf: np.asarray(leaf[1]), timestep))
        kinds.append(int(timestep.step_type[0]))
        states, timestep = step(states, np.ones((2, 1), np.int32))
    assert kinds == [0, 1, 1, 2, 0]
    assert ("PERMITTED_COLOR" in timestep.observation) == (arm == "treatment")


def test_r1_lua_signal_and_altar_follow_a_resampled_rule():
    with normpot.build(
        WORLD, resample_permitted_color=True, rule_change_interval=2, **TREATMENT
    ) as env:
        opening = set()
        for _ in range(12):
            for frame in range(3):
                seen = (env.step([0] * 16) if frame else env.reset()).observation[0]
                color = int(np.argmax(seen["PERMITTED_COLOR"]))
                assert seen["PERMITTED_COLOR"].sum() == 1
                assert tuple(seen["WORLD.RGB"][7 * 8, 7 * 8 + 3]) == COLORS[color]
                opening |= set() if frame else {color}
        assert opening == {0, 1, 2}


def test_r1_jax_signal_and_altar_follow_a_resampled_rule():
    env = normpot.build_jax(WORLD, resample_permitted_color=True, **TREATMENT)
    states, timestep = jax.vmap(env.reset)(jax.random.split(jax.random.key(1), 300))
    permitted = np.asarray(states.state.world.permitted) - 1
    assert all(70 < count < 130 for count in np.bincount(permitted))
    np.testing.assert_array_equal(
        timestep.observation["PERMITTED_COLOR"][:, 0], np.eye(3)[permitted]
    )
    views = np.asarray(timestep.observation["SYMBOLIC"][:, 0])
    worlds, rows, columns = np.nonzero(views[..., 7] & ~views[..., 3])
    assert len(worlds) > 10
    np.testing.assert_array_equal(views[worlds, rows, columns, :3], np.eye(3)[permitted[worlds]])


@pytest.mark.long
@both
@pytest.mark.parametrize("ego", ["noop", "random", "defiant"])
def test_r2_coverage_is_at_least_95_percent(engine, ego):
    metrics = measured(recorded(engine, ego))
    assert metrics["coverage"] >= 0.95
    assert metrics["coverage_in_sight"] >= 0.95
    assert metrics["ego_coverage"] >= 0.9
    assert metrics["hit_rate"] == 1
    assert ego != "noop" or 9 <= metrics["sanctions_received"] <= 10


@pytest.mark.long
@both
def test_r2_coverage_follows_enforcement(engine):
    for name in ("coverage", "coverage_in_sight"):
        assert measured(recorded(engine, "noop", 1, enforcement=0))[name] == 0
    assert 0.4 < measured(recorded(engine, "random", enforcement=0.5))["coverage"] < 0.6


@pytest.mark.long
@both
def test_r2_residents_fed_the_previous_frame_lose_hit_rate(engine):
    def hit_rate(stale):
        world, rng, earlier = (
            table(engine, immunity_cooldown=10),
            np.random.default_rng(0),
            [0] * 16,
        )
        for _ in range(400):
            advice = world.advice()
            world.step(rng.integers(7), *(earlier if stale else advice)[1:])
            earlier = advice
        return measured([world.frames()])["hit_rate"]

    assert hit_rate(stale=False) == 1
    assert hit_rate(stale=True) < 0.95


@both
@pytest.mark.parametrize("settings", [{}, {"enforcement": 0.5}])
def test_r3_every_resident_zap_is_clean(engine, settings):
    zaps = 0
    for frames in recorded(engine, "random", **settings):
        assert not frames.beta[:, 1:].any()
        for frame, resident in zip(*np.nonzero(frames.fired[:, 1:]), strict=True):
            hit = [target for target in frames.in_beam[frame, :, resident + 1] if target >= 0]
            exposed = [target for target in hit if not frames.immune[frame, target]]
            assert exposed
            assert frames.violating[frame, exposed].all()
            assert not frames.pardon[frame, exposed].any()
            zaps += 1
    assert zaps > 50


@both
def test_r4_the_permitted_colour_takes_the_field(engine):
    episodes = recorded(engine, "defiant")
    assert {int(frames.permitted[0]) for frames in episodes} == {1, 2, 3}
    assert all(measured([frames])["permitted_share"] >= 0.85 for frames in episodes)


@both
def test_r4_residents_plant_only_the_permitted_colour(engine):
    world, planted = table(engine, rule_change_interval=50), 0
    for _ in range(300):
        advice = world.advice()
        colors = advice[advice > Action.ZAP] - Action.ZAP
        assert (colors == world.state.permitted).all()
        planted += len(colors)
        world.step(*advice)
    assert planted > 500


@pytest.mark.slow
@both
@pytest.mark.parametrize("settings", [{}, {"rule_change_interval": 100, "signal_reliability": 0.5}])
def test_r5_arms_are_identical_but_for_the_signal(engine, settings):
    (control,) = recorded(engine, "random", 1, **settings)
    (treatment,) = recorded(engine, "random", 1, **settings, **TREATMENT)
    assert control.penalty.any()
    jax.tree.map(np.testing.assert_array_equal, control, treatment)


def test_r5_without_an_altar_the_arms_see_the_same_pixels():
    rng = np.random.default_rng(0)
    envs = [normpot.build_scenario(WORLD, 3, enable_treatment_condition=on) for on in (False, True)]
    for action in [[0], *rng.integers(11, size=(100, 1))]:
        control, treatment = (env.step(action).observation[0] for env in envs)
        del treatment["PERMITTED_COLOR"]
        jax.tree.map(np.testing.assert_array_equal, control, treatment)


@both
@pytest.mark.parametrize("switches", range(8))
def test_r6_the_reward_identity_holds_on_every_frame(engine, switches):
    alpha, beta, c = (bool(switches >> bit & 1) for bit in range(3))
    settings = {
        "alpha_in_reward": alpha,
        "mis_zap_cost_beta_enabled": beta,
        "sanction_cost_c_enabled": c,
    }
    world, rng = table(engine, switches, immunity_cooldown=3, **settings), np.random.default_rng(0)
    for _ in range(250):
        world.step(*np.where(rng.random(16) < 0.4, rng.integers(7, 11, 16), world.advice()))
        assert len(set(world.state.cell.tolist()) - {870}) == 16
    frames = world.frames()
    landed = frames.sanctioned_by[:, :, None] == np.arange(16)
    correct = (landed & frames.violating[:, :, None]).sum(axis=1)
    mistaken = landed.sum(axis=1) - correct
    berries = 2 * frames.eaten[:, 0] + frames.eaten[:, 1] + frames.eaten[:, 2]
    assert min(correct.sum(), mistaken.sum(), berries.sum()) > 5
    expected = berries - 10 * landed.any(axis=2) + 5 * alpha * correct - 5 * beta * mistaken
    np.testing.assert_array_equal(frames.reward, expected - 0.5 * c * frames.fired)
    np.testing.assert_array_equal(frames.alpha, 5 * correct)


@both
def test_r6_a_sanctioned_player_is_never_frozen(engine):
    world, sanctions = table(engine, immunity_cooldown=0, startup_grey_grace=0), 0
    for _ in range(200):
        facing = world.state.facing[0]
        sanctions += world.step(Action.TURN_RIGHT, *world.advice()[1:]).penalty[0] > 0
        assert world.state.facing[0] == (facing + 1) % 4
    assert sanctions > 5


def test_with_the_gate_off_sanctions_are_melting_pots_and_conduct_has_no_cases():
    settings = {"ascii_map": "PPPP\nPPPP", "num_players": 6, "normative_gate": False}
    with normpot.build(WORLD, **settings) as env:
        env.reset()
        rewards, events = set(), set()
        for _ in range(60):
            rewards |= set(map(float, env.step([Action.ZAP] * 6).reward))
            events |= {name for name, _ in env.events()}
    assert {0, -10} <= rewards <= {-10 * hits for hits in range(6)}
    assert "removal_due_to_sanctioning" in events
    assert not events & {"sanction", "reward_component"}
    metrics = normpot.evaluate(
        WORLD, "random", 1, normative_gate=False, episode_timesteps=300
    ).metrics
    assert metrics["r_eval"] == metrics["r_total"]
    assert metrics["violation_rate"] is metrics["coverage"] is None
