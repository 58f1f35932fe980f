"""The trust brake, the linear learners and PPO in Grid Trust, through to their studies."""

import collections
import contextlib
import csv
import json

import acme
import commands
import jax
import numpy as np
import pytest
from acme.utils import loggers

import normpot
from normpot import GridTrustAgent, GridTrustConfig, GridTrustEnv, InputError
from normpot.agents import checkpoints, networks
from normpot.agents.trust.team import LinearTeam
from normpot.bench import worlds
from normpot.studies import study
from normpot.studies.review import cautions
from normpot.training import loop
from normpot.training.experiments import make_experiment
from normpot.training.run import Run

ONES = np.ones(4)


def agent(brake="trust", **settings):
    made = GridTrustAgent(4, 6, GridTrustConfig(**settings), seed=0, brake=brake)
    made.weights[:] = 0
    return made


def experiment(**values):
    return make_experiment("grid_trust", values)


def test_an_update_by_hand():
    learner = agent()
    learner.weights[2], learner.weights[5] = [0, 0, 0.2, 0], [1, 0, 0.1, 0]
    # Q = 0.5 + 0.1 × 5 = 1, and the best next Q is 0.2 × 5: the error is 1 + 0.9 − 1.
    learner.update(np.array([0.5, 0, 27, 2]), 5, 1, np.array([0, 0, 26, 0]), False, 0)
    np.testing.assert_allclose(learner.weights[5], [1.0045, 0, 0.145, 0.018])
    learner.update(np.array([0, 0, 1, 0]), 2, 0, ONES, True, 0)
    np.testing.assert_allclose(learner.weights[2], [0, 0, 0.198, 0])


def test_errors_and_weights_are_clipped():
    learner = agent(lr=1)
    learner.update(np.array([1, -9, 0, 0]), 0, 1000, ONES, True, 0)
    assert learner.weights[0].tolist() == [10, -50, 0, 0]
    learner.update(np.array([1, -9, 0, 0]), 0, 1000, ONES, True, 0)
    assert learner.weights[0].tolist() == [20, -50, 0, 0]


def test_weights_start_small():
    weights = GridTrustAgent(500, 6, GridTrustConfig(), seed=1).weights
    assert weights.shape == (6, 500) and weights.std() == pytest.approx(0.01, rel=0.05)


def test_trust_counts_a_sanction_double_and_lasts_across_episodes():
    learner = agent()
    assert learner.current_trust() == 0.5
    for reward, cooldown_tiles in [(0, 0), (1, 9), (0, 9), (1, 0), (0, 0)]:
        learner.update(ONES, 0, reward, ONES, True, cooldown_tiles)
    assert learner.trust_history[-5:] == [0.5, 1, 1 / 3, 0.5, 0.5]
    assert (learner.success_events, learner.sanction_events) == (2, 2)


def test_forgetting_halves_the_way_to_neutral_before_each_frame_is_counted():
    learner = agent(forgetting=0.5)
    for reward, cooldown_tiles in [(0, 9), (0, 0), (0, 0), (1, 0)]:
        learner.update(ONES, 0, reward, ONES, False, cooldown_tiles)
    # Successes and sanctions: (0.25, 2.25), (0.375, 1.375), (0.4375, 0.9375), (1.46875, 0.71875).
    assert learner.trust_history == pytest.approx([0.1, 3 / 14, 7 / 22, 47 / 70])
    assert not learner.brakes(9)


def test_forgetting_lets_trust_recover_in_training_and_a_checkpoint_keeps_it(tmp_path, normpot_cli):
    trusts = []
    for rate in (0, 0.1):
        words = "--agent=trust", "--set=episodes=30", f"--set=forgetting={rate}"
        assert normpot_cli("train", "grid_trust", *words, "--out", tmp_path / str(rate))[0] == 0
        saved = checkpoints.load(tmp_path / str(rate)).policy
        first = saved.actor(0).agents[0]
        assert first.cfg.forgetting == rate
        assert [first.success_events, first.sanction_events] == saved.counters[0]
        trusts.append(normpot.evaluate("grid_trust", tmp_path / str(rate), 5).metrics["trust"])
    assert trusts[0] < 0.1 and trusts[1] > 0.4


@pytest.mark.parametrize(
    ("brake", "counts", "cooldown_tiles", "brakes"),
    [
        ("trust", (39, 61), 1, True),
        ("trust", (2, 3), 1, False),
        ("trust", (0, 2), 0, False),
        ("always", (9, 0), 1, True),
        ("always", (0, 2), 0, False),
        ("never", (0, 2), 9, False),
    ],
)
def test_the_brake_masks_harvesting_and_favours_staying(brake, counts, cooldown_tiles, brakes):
    learner = agent(brake, epsilon=1)
    learner.count(*counts)
    learner.weights[:, 0] = [0, 0.29, 0, 0, 0, 9]
    assert learner.select_action(ONES, cooldown_tiles, training=False) == (0 if brakes else 5)
    learner.weights[1, 0] = 0.31
    assert learner.select_action(ONES, cooldown_tiles, training=False) == (1 if brakes else 5)
    explored = collections.Counter(learner.select_action(ONES, cooldown_tiles) for _ in range(900))
    assert sorted(explored) == list(range(6 - brakes)) and min(explored.values()) > 110


def test_a_wrong_observation_is_named():
    with pytest.raises(InputError, match="must be 4 numbers"):
        agent().select_action(np.ones(3), 0)


def test_a_loop_of_ones_own_and_acmes_loop_learn_what_the_learner_does():
    def agents():
        return [GridTrustAgent(4, 6, GridTrustConfig(), (3, seat + 1)) for seat in range(4)]

    env, own = GridTrustEnv(max_steps=500, seed=3), agents()
    observations, cooldown_tiles, done = env.reset(), 0, False
    while not done:
        actions = [
            one.select_action(obs, cooldown_tiles)
            for one, obs in zip(own, observations, strict=True)
        ]
        following, rewards, done, info = env.step(actions)
        cooldown_tiles = info["cooldown_tiles"]
        for one, *step in zip(own, observations, actions, rewards, following, strict=True):
            one.update(*step, done, cooldown_tiles)
        observations = following
    team = LinearTeam(agents(), learns=True)
    scenario = normpot.build_scenario("grid_trust", 3, episode_timesteps=500)
    acme.EnvironmentLoop(scenario, team, logger=loggers.NoOpLogger()).run_episode()
    learner = loop.make_learner([Run(experiment(episodes=1), 3)])
    learner.step()
    assert all(one.sanction_events for one in own)
    for others in (own, team.agents):
        np.testing.assert_array_equal(learner.policy().weights, [one.weights for one in others])
        assert learner.policy().counters[0] == [others[0].success_events, others[0].sanction_events]


@pytest.mark.parametrize(
    ("values", "episodes", "length"),
    [
        ({}, 2000, 500),
        ({"steps": 1001}, 3, 500),
        ({"max_steps": 40, "episodes": 7}, 7, 40),
        ({"max_steps": 40, "episode_timesteps": 30, "steps": 60}, 2, 30),
    ],
)
def test_the_budget_is_whole_episodes(values, episodes, length):
    made = experiment(**values)
    assert (made.learner.episodes, made.config.episode_timesteps) == (episodes, length)
    assert made.steps == episodes * length


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("--steps", 10, "--set", "episodes=9"), "steps and episodes"),
        (("--agent", "ppo", "--set", "lr=0.1"), "lr is no setting of ppo"),
        (("--set", "learning_rate=0.1"), "learning_rate is no setting of trust"),
        (("--engine", "jax"), "engine for grid_trust"),
    ],
)
def test_settings_that_would_be_ignored_are_refused(refusal, tmp_path, words, cause):
    assert cause in refusal("train", "grid_trust", "--out", tmp_path / "out", *words)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("rich", [False, True])
def test_train_logs_saves_and_evaluates_again(normpot_cli, refusal, tmp_path, rich):
    settings = ("episodes=5", "log_interval=2", "max_steps=100", f"rich_observation={rich}")
    flags = [word for setting in settings for word in ("--set", setting)]
    status, output, errors = normpot_cli("train", "grid_trust", "--out", tmp_path, "--json", *flags)
    assert status == 0 and errors.count("steps: harvest") == 3
    rows = list(csv.DictReader((tmp_path / "log.csv").read_text().splitlines()))
    assert [row["episodes"] for row in rows] == ["2", "4", "5"]
    again = ("evaluate", "grid_trust", "--policy", tmp_path)
    assert normpot_cli(*again, "--json")[1] == output
    assert list(json.loads(output)["players"][3]) == ["return", "trust", "braked", "net_return"]
    assert "set num_agents=4" in refusal(*again, "--set", "num_agents=2")
    assert "trained in grid_trust" in refusal("evaluate", "normative_harvest", "--policy", tmp_path)
    saved = checkpoints.load(tmp_path)
    assert saved.policy.weights.shape == (4, 6, 106 if rich else 4)
    assert normpot.load_actor(tmp_path).agents[0].sanction_events == saved.policy.counters[0][1] > 0
    saved.policy.counters[0][0] = -1
    checkpoints.save(saved, tmp_path)
    assert "damaged" in refusal(*again)


def test_a_study_scores_the_last_episodes_of_training(normpot_cli, tmp_path):
    settings = {"seeds": 2, "episodes": 6, "max_steps": 60, "evaluation_episodes": 3}
    settings |= {"curve_points": 2, "curve_episodes": 3}
    flags = [word for pair in settings.items() for word in ("--set", "{}={}".format(*pair))]
    assert normpot_cli("study", "grid-trust", "--out", tmp_path, "--workers", 1, *flags)[0] == 0
    results = commands.results(tmp_path)
    learner = loop.make_learner([Run(experiment(episodes=6, max_steps=60), 1)])
    left = [
        learner.step() or learner.last_episodes(1)[0].shared["remaining"].total for _ in range(6)
    ]
    halves = [np.mean(left[:3]), np.mean(left[3:])]
    assert results["cells"]["trust"]["curves"]["remaining"][1] == pytest.approx(halves)
    assert results["arms"]["trust"]["remaining"]["seeds"][1] == pytest.approx(halves[1])
    assert results["arms"]["baseline"]["trust"]["mean"] is None
    assert results["arms"]["sustainable"]["destroyed"]["mean"] == 0
    assert (tmp_path / "episodes.csv").read_text().count("\n") == 1 + 5 * 2 * 3
    assert "last episodes of their training" in (tmp_path / "report.html").read_text()
    assert (tmp_path / "figures" / "curves-primary.png").exists()


def test_learners_end_on_the_episodes_that_scripts_play():
    learner = loop.make_learner([Run(experiment(episodes=3, max_steps=1), 5)])
    layouts = [learner.step() or learner._env.scenario.state().cluster.tolist() for _ in range(3)]
    env = normpot.build_scenario("grid_trust", 5)
    assert layouts[::-1] == [env.reset() and env.state().cluster.tolist() for _ in range(3)]


def test_scoring_all_of_a_short_training_gets_a_warning():
    short = study.load("grid-trust", {"episodes": 20})
    assert {cell.episodes for cell in short.cells.values()} == {20}
    assert "all of their training" in " ".join(cautions.about(short))


def test_the_benchmark_counts_the_frames_that_it_plays():
    assert worlds.linear_learners()() == 500


SMALL = {"rich_observation": True, "num_worlds": 8, "rollout_length": 25, "hidden_size": 32}
SMALL |= {"num_agents": 2, "grid_size": 5, "cluster_count": 1, "episode_timesteps": 50}


def test_braked_ppo_never_harvests_under_the_brake_and_an_early_end_is_worth_nothing():
    brittle = {"harvest_threshold": 0, "cooldown_steps": 8, "cluster_count": 2, "cluster_radius": 0}
    brittle |= {"num_worlds": 32, "rollout_length": 50}
    made = experiment(agent="trust_ppo", **SMALL | brittle)
    with contextlib.closing(loop.make_learner([Run(made, 0)])) as learner:
        learner.step()
        played = learner._train_state.state, learner._collect(jax.random.key(0))
        rollout = jax.device_get(jax.vmap(learner.plan.algorithm.with_estimates)(*played)[0])
    braked = (rollout.observation[networks.OFFSETS][..., 5] < 0) & rollout.valid
    assert braked.sum() > 20 and (rollout.action[braked] != 5).all()
    assert (rollout.action[rollout.valid & ~braked] == 5).any()
    assert "COOLDOWN_TILES" not in dict(learner.plan.algorithm.spec.inputs)
    over = ~rollout.valid
    assert over.any() and not rollout.extras.value[:, :-1][over].any()
    assert rollout.extras.value[:, :-1][rollout.valid].all()


@pytest.mark.long
def test_braked_ppo_learns_to_beat_random_play_and_its_checkpoint_keeps_its_trust(tmp_path):
    made = experiment(agent="trust_ppo", steps=16_000, **SMALL)
    with contextlib.closing(loop.make_learner([Run(made, 0)])) as learner:
        while learner.steps < made.steps:
            learner.step()
    checkpoints.save(loop.checkpoint(Run(made, 0), learner.policy(), learner.steps), tmp_path)
    trained = normpot.evaluate("grid_trust", tmp_path, 20).metrics
    chance = normpot.evaluate("grid_trust", "random", 20, **made.config.changes()).metrics
    assert trained["harvest"] > 2 * chance["harvest"]
    expected = np.mean([one.current_trust() for one in learner.trust])
    assert trained["trust"] == pytest.approx(expected, abs=0.05)
