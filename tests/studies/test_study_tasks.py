"""What a worker does with a task, and which worker gets it."""

import in_process
import pytest

from normpot import InputError
from normpot.core.registry import get_world
from normpot.studies.design.settings import Cell
from normpot.studies.running import batching, tasks
from normpot.training import loop

pytestmark = pytest.mark.usefixtures("toy_world")
YARD = {"num_players": 2, "ascii_map": "PP1PP\nP2PP1\nPPP3P\n1PPPP", "episode_timesteps": 40}
ONE_CORE = batching.Hardware(1)
TINY = {"seeds": 1, "num_worlds": 4, "rollout_length": 5, "hidden_size": 4, "curve_episodes": 1}


@pytest.mark.parametrize(
    ("world", "values", "taken"),
    [
        # An update takes 4 worlds × 4 frames, and the marks are at 3, 6 and 10, or 20, 40 and 60.
        ("cue", TINY | {"steps": 10, "evaluation_engine": "jax"}, [0, 16, 16, 16]),
        ("cue", TINY | {"steps": 60, "evaluation_engine": "jax"}, [0, 32, 48, 64]),
        # An episode takes 10 frames, and the marks are at 13, 26 and 40.
        ("grid_trust", {"seeds": 1, "episodes": 4, "episode_timesteps": 10}, [20, 30, 40]),
    ],
)
def test_a_curve_carries_the_steps_really_taken(world, values, taken):
    finished = in_process.trained(Cell.of("", get_world(world), values | {"curve_points": 3}))
    assert [point["steps"] for point in finished.record["curve"]] == taken


@pytest.mark.slow
@pytest.mark.parametrize(
    ("world", "values", "switch"),
    [
        ("normative_harvest", YARD, "enable_treatment_condition"),
        ("grid_trust", {"agent": "ppo", "episode_timesteps": 30}, "rich_observation"),
        ("grid_trust", {"agent": "trust_ppo", "episode_timesteps": 30}, "rich_observation"),
    ],
)
def test_a_policy_evaluated_without_an_observation_sees_zeros_for_it(world, values, switch):
    from normpot.agents import checkpoints

    values = TINY | values | {switch: True, "steps": 20, "curve_points": 1}
    cell = Cell.of("", get_world(world), values | {"evaluation_episodes": 2})
    finished = in_process.trained(cell.tried_with({switch: False}))
    saved = checkpoints.from_bytes(finished.policy, "")
    weights = getattr(saved.policy, "unbraked", saved.policy).weights
    inputs = [
        f"input_{name}" for name in cell.tried_with({switch: False}).config.withheld_observations
    ]
    weights["head"] *= 300  # A barely trained policy would act at random, whatever it sees.

    def scores(cell):
        policy = finished._replace(policy=checkpoints.to_bytes(saved))
        (wanted,) = tasks.runs_of([cell]).items()
        return [
            one["metrics"] for one in in_process.record(*wanted, policy)["evaluations"].values()
        ]

    withheld, shown = scores(cell.tried_with({switch: False})), scores(cell)
    for name in inputs:  # Zero weights on what is shown are the same as zeros in its place.
        weights[name] *= 0
    assert withheld == scores(cell) != shown


def test_only_an_algorithm_on_jax_trains_its_seeds_as_one_batch(monkeypatch):
    world = get_world("cue")
    runs = list(tasks.runs_of([Cell.of("", world, {"seeds": 3})]))
    assert batching.batches(runs, ONE_CORE, 128) == [runs]
    assert batching.batches(runs, ONE_CORE, 2) == [runs[:2], runs[2:]]
    own = world.players.agents["ppo"]._replace(learner=lambda run: run.seed)
    monkeypatch.setitem(world.players.agents, "ppo", own)
    assert [loop.make_learner(batch) for batch in batching.batches(runs, ONE_CORE, 128)] == [
        0,
        1,
        2,
    ]
    with pytest.raises(InputError, match="one run at a time"):
        loop.make_learner(runs)
