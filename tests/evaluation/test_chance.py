"""Each source of chance has its own draws, so that what does nothing changes nothing."""

import contextlib

import jax
import numpy as np
import pytest
from dilemmas import BUSY, CLEAN_UP, COINS, COMMONS, edited
from scipy import stats

import normpot
from normpot import institutions as library
from normpot.core import endings
from normpot.core.registry import get_world
from normpot.evaluation import episodes, policies
from normpot.substrates.stock import twins

YARD = {"num_players": 4, "ascii_map": "PP1P2\nP3PP1\n2PP3P\nPP1PP", "episode_timesteps": 60}
WORLDS = {
    "normative_harvest": YARD,
    "grid_trust": {"episode_timesteps": 60, "regrowth": 0.1},
    "mars_colony": {"episode_timesteps": 60},
    "survival": {"episode_timesteps": 60},
    COMMONS: BUSY[COMMONS],
    "daycare": {"episode_timesteps": 30},
}
NO_TAX = [library.Tax(rate=0)]


def lengths(world, policy, engine, seed, count, **config):
    world = get_world(world)
    script, parameters, *_ = policies.resolve(world, policy, config)
    played = episodes.recorded(world, parameters, script, seed, count, engine)
    return [recorder.frames for recorder, _ in played]


@pytest.mark.parametrize("world", [COMMONS, CLEAN_UP, COINS])
def test_an_episodes_length_depends_on_its_seed_alone_on_either_engine(world):
    expected = lengths(world, "greedy", "jax", 5, 6, **BUSY[world])
    assert len(set(expected)) > 2
    for policy in ("greedy", "random"):
        assert lengths(world, policy, "lua", 5, 6, **BUSY[world]) == expected


@pytest.mark.parametrize(
    ("component", "settings", "first", "interval"),
    [
        ("StochasticIntervalEpisodeEnding", {"intervalLength": 4}, 11, 4),
        ("StochasticEpisodeEnding", {}, 10, 1),
    ],
)
def test_a_world_without_a_twin_ends_where_its_seeds_quantile_says(
    component, settings, first, interval
):
    def change(level):
        chance = "probabilityTerminationPer" + ("Interval" if settings else "Step")
        own = {"minimumFramesPerEpisode": 10, chance: 0.5, **settings}
        parts = level["simulation"]["scene"]["components"]
        parts[:] = [one for one in parts if "Ending" not in one["component"]]
        parts.append({"component": component, "kwargs": own})

    config = edited("coop_mining", change)
    quantiles = endings.quantile(np.uint32([3] * 5), np.arange(5, dtype=np.uint32))
    expected = first + interval * np.floor(-np.log2(quantiles / endings.RANGE))
    for policy in ("noop", "random"):
        assert lengths(config, policy, "lua", 3, 5) == expected.tolist()


def test_lengths_have_melting_pots_distribution_and_a_seeds_mean_is_steady():
    world = get_world("commons_harvest__open")
    twin, count = twins.twin_of(world.config()), world.measures.default_episodes(world.config())
    seeds, numbers = np.meshgrid(np.arange(4000), np.arange(count), indexing="ij")
    quantiles = endings.quantile(seeds.astype(np.uint32), numbers.astype(np.uint32))
    drawn = jax.vmap(twin.ending.within(50).last_frame)(quantiles.ravel())
    drawn = np.minimum(drawn, 5000).reshape(seeds.shape)
    for episode in (0, 7):  # From frame 1,099, each 100th frame ends it with a chance of 0.15.
        tries = np.minimum((drawn[:, episode] - 1099) // 100, 20)
        chances = np.append(0.15 * 0.85 ** np.arange(20), 0.85**20)
        assert stats.chisquare(np.bincount(tries), 4000 * chances).pvalue > 0.01
    assert drawn.mean(axis=1).std() < 0.04 * drawn.mean()


def same(before, after):
    for name in before:
        np.testing.assert_array_equal(before[name], after[name], name)


@pytest.mark.parametrize("world", WORLDS)
def test_a_tax_of_0_changes_no_episode_of_any_builder(world):
    def played(builder, **more):
        with contextlib.closing(builder(world, 3, **WORLDS[world], **more)) as env:
            steps, rng = [env.reset()], np.random.default_rng(0)
            while not steps[-1].last():
                steps.append(env.step([rng.integers(one.num_values) for one in env.action_spec()]))
            return steps

    for builder in (normpot.build, normpot.build_scenario):
        np.testing.assert_equal(played(builder, institutions=NO_TAX), played(builder))


@pytest.mark.parametrize("world", ["normative_harvest", COMMONS])
def test_a_tax_of_0_changes_nothing_in_build_jax(world):
    def played(**more):
        env = normpot.build_jax(world, **WORLDS[world] | {"episode_timesteps": 5}, **more)
        state, first = env.reset(jax.random.key(0))
        actions = np.random.default_rng(0).integers(7, size=(14, *env.action_spec().shape))
        return jax.device_get([first, jax.lax.scan(env.step, state, actions)[1]])

    np.testing.assert_equal(played(institutions=NO_TAX), played())


def test_an_idle_institution_does_not_shift_anothers_draws():
    unsure = library.TimeOut(rule="ate", detection=0.5, frames=3)
    alone, beside = (
        normpot.trace(COMMONS, "greedy", 1, "jax", institutions=[*before, unsure], **BUSY[COMMONS])
        for before in ([], NO_TAX)
    )
    assert 0 < alone["time_out_accusations"].sum() < alone["time_out_offences"].sum()
    same(alone, beside)


@pytest.mark.filterwarnings("ignore::normpot.SettingWarning")
@pytest.mark.parametrize(
    ("world", "base", "idle"),
    [
        ("normative_harvest", {}, {"excluded_color_index": 2}),
        ("normative_harvest", {}, {"excluded_color_index": 3}),
        ("normative_harvest", {"num_focal": 4}, {"rule_change_interval": 7}),
        ("mars_colony", {}, {"trade_noise": 1e-12}),
        ("mars_colony", {"enable_retirement": False}, {"staggered_ages": False}),
        ("survival", {}, {"channel": "swapped"}),
        ("survival", {}, {"channel": "scrambled"}),
        ("survival", {}, {"ambush_probability": 1e-12}),
        ("survival", {"poison_damage": 0, "food_value": 0}, {"poison_change_probability": 0.5}),
    ],
    ids=str,
)
def test_a_source_of_chance_that_changes_no_move_shifts_no_other_draw(world, base, idle):
    for seed in range(3):
        before, after = (
            normpot.trace(world, "random", seed, "lua", **WORLDS[world], **base, **more)
            for more in ({}, idle)
        )
        same({name: before[name] for name in ("position", "present")}, after)


@pytest.mark.parametrize("world", WORLDS)
def test_shaping_counts_in_no_metric_and_not_in_the_collective_reward(world):
    class Cheer(normpot.Institution):
        def step(self, state, facts, key):
            ones = np.ones(len(facts["reward"]))
            return state, normpot.Effects(shaping=100 * ones)

    def collective(**more):
        with normpot.build(world, 0, observations=[], **WORLDS[world], **more) as env:
            steps = [env.reset(), *(env.step([1] * len(env.action_spec())) for _ in range(20))]
        return [one.observation[0]["COLLECTIVE_REWARD"] for one in steps], sum(steps[-1].reward)

    (plain, paid), (counted, felt) = collective(), collective(institutions=[Cheer()])
    assert counted == plain and felt >= paid + 100
    before, after = (
        normpot.evaluate(world, "random", 1, engine="lua", **WORLDS[world], **more).metrics
        for more in ({}, {"institutions": [Cheer()]})
    )
    assert {name: after[name] for name in before} == before


def test_seats_and_episodes_that_look_alike_get_draws_of_their_own_and_repeat_from_a_seed():
    with normpot.build(COINS, observations=[]) as env:
        first = env.reset()
    first = first._replace(observation={}, reward=0.0)

    def episode(policy, state):
        actions = []
        for frame in range(20):
            kind = first.step_type.MID if frame else first.step_type
            action, state = policy.step(first._replace(step_type=kind), state)
            actions.append(action)
        return tuple(actions), state

    def played(**who):
        policy = normpot.load_policy(COINS, "random", **who)
        fresh = [episode(policy, policy.initial_state()) for _ in range(10)]
        return [actions for actions, _ in (*fresh, episode(policy, fresh[0][1]))]

    assert played() == played()
    assert len({*played(), *played(seat=1), *played(seed=1)}) == 33


@pytest.mark.parametrize("adapter", [normpot.gymnasium_env, normpot.pettingzoo_env])
def test_an_adapter_takes_any_seed_that_gymnasium_does(adapter):
    with contextlib.closing(adapter("grid_trust", 2**70, observations=["RGB"])) as env:
        seeds = 2**127, 2**127, 2**127 + 2**32, getattr(env, "np_random_seed", 2**32)
        views = [np.array(jax.tree.leaves(env.reset(seed=seed)[0])).tobytes() for seed in seeds]
    assert views[0] == views[1] and len(set(views)) == 3


def test_the_coins_can_end_from_frame_399():
    config = get_world(COINS).config()
    assert twins.twin_of(config).ending.last_frame(np.uint32(endings.RANGE - 1)) == 399
