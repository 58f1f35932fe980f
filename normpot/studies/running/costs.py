"""Rough estimates of the time and the memory that runs take, from their settings alone.

They place batches and give `--dry-run` its figure. The GPU's are fitted to PPO in the commons on an
H100, where a frame of each run of a batch takes 6 µs, and 0.076 µs more for every run.
"""

from collections.abc import Sequence

from normpot.core.experiment import Experiment
from normpot.core.registry import get_world

COMPILING_FOR_A_CORE, COMPILING_FOR_A_GPU = 25, 40  # Seconds for each program.
_GPU_SECONDS_PER_STEP = 1.9e-4  # The least for one step of any number of worlds, with learning.
_CORES_IN_A_GPU = 300  # What a full GPU does, as a multiple of `Experiment.seconds_per_step`.
_TRIALS = 3  # Rounds of episodes that try the trained players against random ones.
# What an update holds for each player and frame: bytes of its view, and numbers per hidden unit.
_VIEW_BYTES, _PICTURE_BYTES, _BYTES_PER_UNIT = 1_500, 60_000, 24


def compiling(experiment: Experiment) -> float:
    """Returns the seconds that a worker on a core takes to compile an experiment."""
    scripted_on_lua = experiment.policy and "jax" not in get_world(experiment.world).engines
    return 0 if scripted_on_lua or experiment.learns_online else COMPILING_FOR_A_CORE


def _frames_of_an_episode(experiment: Experiment) -> int:
    return min(experiment.config.episode_timesteps, 2 * experiment.config.fewest_frames)


def _scoring_frames(experiment: Experiment) -> int:
    """Returns the frames that are played one after the other to score a run, in any one lane."""
    rounds = 0 if experiment.learns_online else experiment.curve_points + 1 + _TRIALS
    return rounds * _frames_of_an_episode(experiment)


def training_on_a_core(experiment: Experiment) -> float:
    """Returns the seconds that one run takes to train and to measure its curve."""
    frames = 2 * experiment.curve_episodes * _scoring_frames(experiment)
    scoring = frames * experiment.config.seconds_per_frame(experiment.engine)
    return experiment.steps * experiment.seconds_per_step + scoring


def training_on_a_gpu(batch: Sequence[Experiment]) -> float:
    """Returns the same for a batch of runs. The shorter ones wait for the longest."""
    longest = max(batch, key=lambda one: one.steps)
    steps = longest.steps / longest.learner.as_dict().get("num_worlds", 1)
    in_turn = (steps + _scoring_frames(longest)) * _GPU_SECONDS_PER_STEP
    return float(in_turn + len(batch) * training_on_a_core(longest) / _CORES_IN_A_GPU)


def evaluating(experiment: Experiment, engine: str, episodes: int) -> float:
    """Returns the seconds that one evaluation takes on a core."""
    frames = _frames_of_an_episode(experiment)
    if experiment.policy and get_world(experiment.world).measures.within_episode:
        frames = experiment.steps
    return episodes * frames * experiment.config.seconds_per_frame(engine)


def bytes_of_a_run(experiment: Experiment) -> int:
    """Returns the memory that one more run takes in a batch. It errs on the high side."""
    settings, players = experiment.learner.as_dict(), len(experiment.config.focal_players)
    frames = min(settings["rollout_length"], experiment.config.episode_timesteps) + 1
    view = _PICTURE_BYTES if experiment.agent_record.pixels else _VIEW_BYTES
    each = view + _BYTES_PER_UNIT * settings.get("hidden_size", 64)
    return int(settings["num_worlds"] * frames * players * each)
