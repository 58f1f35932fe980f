"""The learners' competence, on tasks whose answer is known. Each world's are an ordinary study."""

import contextlib
import functools
import pathlib
import sys
import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

import normpot
from normpot.bench import growth, workloads
from normpot.core import runtime

FIRST_SEED = 500  # The defaults were chosen on seeds from 1000.
LEARNERS: dict[str, dict[str, Any]] = {
    "ppo": {"agent": "ppo"},
    "ppo-own-critic": {"agent": "ppo", "critic": "own"},
    "pqn": {"agent": "pqn"},
}
_POINTS, _TIMED_SECONDS = 10, 3


class Task(NamedTuple):
    """A run's share is (its score − the floor's) / (the yardstick's − the floor's), by its seed."""

    name: str
    frames: int
    target: float  # A share.
    settings: Mapping[str, Any] = {}
    unit: float = 1  # Of its rewards.
    at_most: bool = False  # Selfish learners must stay below the target.
    pixels: bool = False


class Suite(NamedTuple):
    """One world's tasks. Without a `floor` arm the floor is 0."""

    tasks: Sequence[Task]
    metric: str = "reward_rate"
    yardstick: Mapping[str, Any] = {"policy": "cooperative"}
    floor: Mapping[str, Any] | None = None
    settings: Mapping[str, Any] = {}
    episodes: int = 4


def _fine(amount: float, **others: Any) -> dict[str, Any]:
    return {"institutions": ["fine"], "fine.amount": amount, **others}


_COMMON = {"institutions": ["tax"], "tax.rate": 1}
SUITES = {
    "clean_up": Suite(
        [
            Task("common reward", 3_000_000, 0.75, _COMMON),
            Task("subsidy of 2", 500_000, 0.75, {"institutions": ["subsidy"], "subsidy.amount": 2}),
        ]
    ),
    "commons_harvest__open": Suite(
        [
            Task("common reward", 3_000_000, 0.8, _COMMON),
            Task("fine of 32, one in 16", 3_000_000, 0.7, _fine(32, **{"fine.detection": 1 / 16})),
            Task("fine of 2", 500_000, 1.0, _fine(2)),
            Task("fine of 2, all times 0.01", 500_000, 0.9, _fine(0.02, apple_reward=0.01), 0.01),
            Task("fine of 2, all times 100", 500_000, 0.9, _fine(200, apple_reward=100), 100),
            Task("no institution", 3_000_000, 0.25, at_most=True),
        ]
    ),
    "coins": Suite([Task("common reward", 1_000_000, 0.8, _COMMON)]),
    **{
        world: Suite([Task("common reward", frames, 0.7, _COMMON)])
        for world, frames in {
            "prisoners_dilemma_in_the_matrix__arena": 1_000_000,
            "territory__open": 500_000,
            "gift_refinements": 12_000_000,
            "externality_mushrooms__dense": 500_000,
            "allelopathic_harvest__open": 6_000_000,
        }.items()
    },
    # Now and then three miners extract one piece of gold over and over, which a mean must absorb.
    "coop_mining": Suite([Task("common reward", 3_000_000, 0.7, _COMMON)], episodes=32),
    "normative_harvest": Suite(
        [Task("pixels, rule posted", 1_000_000, 0.7, pixels=True)],
        metric="r_eval",
        yardstick={"agent": "ppo", "steps": 2_000_000},
        floor={"policy": "random"},
        settings={"enable_treatment_condition": True, "resample_permitted_color": True},
    ),
}


def _arm(task: Task, learner: str) -> dict[str, Any]:
    own = LEARNERS[learner]
    agent = "conv_" * task.pixels + own["agent"]
    return {**task.settings, **own, "agent": agent, "steps": task.frames}


def _study(world: str, learner: str, seeds: int) -> dict[str, Any]:
    suite = SUITES[world]
    arms = {task.name: _arm(task, learner) for task in suite.tasks}
    arms |= {"yardstick": dict(suite.yardstick)} | (
        {"floor": dict(suite.floor)} if suite.floor else {}
    )
    return {
        "title": f"How competent is {learner} in {world}?",
        "world": world,
        "seeds": seeds,
        "first_seed": FIRST_SEED,
        "evaluation_episodes": suite.episodes,
        "curve_points": _POINTS,
        "set": dict(suite.settings),
        "arms": arms,
        "primary": {"a": suite.tasks[0].name, "b": "yardstick", "metric": suite.metric},
    }


def _frames_a_second(world: str, settings: Mapping[str, Any]) -> float:
    """Of one core's CPU time, without compiling."""
    runtime.pin_to_one_core()
    work = workloads.learning(normpot.make_learner(world, **{**settings, "steps": 10**9}))
    work()
    start, frames = time.process_time(), 0
    while (spent := time.process_time() - start) < _TIMED_SECONDS:
        frames += work()
    return frames / spent


def row(results: Mapping[str, Any], suite: Suite, task: Task, rate: float) -> dict[str, Any]:
    """Returns a task's shares, from the results of its world's study and the learner's speed."""

    def share(scores: Mapping[str, np.ndarray]) -> np.ndarray:
        floor = scores.get("floor", 0)
        return np.asarray((scores[task.name] / task.unit - floor) / (scores["yardstick"] - floor))

    arms, cells = results["arms"], results["cells"]
    shares = share({name: np.array(arms[name][suite.metric]["seeds"]) for name in arms})
    curves = {name: np.array(cells[name]["curves"][suite.metric]) for name in cells}
    ends = {name: own if name == task.name else own[:, -1:] for name, own in curves.items()}
    curve, frames = np.median(share(ends), axis=0), cells[task.name]["curve_steps"]
    sign = -1 if task.at_most else 1
    # The first point from which the typical seed stays on the right side.
    stays = np.logical_and.accumulate((sign * curve >= sign * task.target)[::-1])[::-1]
    needed = frames[stays.argmax()] if stays.any() else None
    return {
        "task": task.name,
        "frames": task.frames,
        "goal": f"{'at most' if task.at_most else 'at least'} {task.target:.0%}",
        "median_share": float(np.median(shares)),
        "seeds_reaching": f"{(sign * shares >= sign * task.target).sum()} of {len(shares)}",
        "frames_to_goal": needed,
        "cpu_seconds_to_goal": needed and needed / rate,
        "details": {
            "target": task.target,
            "shares": shares.tolist(),
            "frames_a_second": rate,
            "curve_frames": frames,
            "curve": curve.tolist(),
        },
    }


def measure(
    out: pathlib.Path,
    seeds: int,
    learners: Sequence[str],
    worlds: Sequence[str],
    workers: int | None,
) -> list[dict[str, Any]]:
    """Runs or resumes the studies under `out`, and returns a row for each learner and task."""
    rows = []
    for learner in learners:
        for world in worlds:
            suite, folder = SUITES[world], out / learner / world
            print(f"{learner} in {world}", file=sys.stderr)
            with contextlib.redirect_stdout(sys.stderr):
                results = normpot.run_study(
                    _study(world, learner, seeds), folder, workers, films=False
                )
            if failures := results["failures"]:
                raise normpot.InputError(f"a run in {folder} failed: {failures[0]['error']}")
            timed = {**suite.settings, **_arm(suite.tasks[0], learner)}
            rate = growth.in_new_process(functools.partial(_frames_a_second, world, timed))
            named = {"learner": learner, "world": world}
            rows += [named | row(results, suite, task, rate) for task in suite.tasks]
    return rows
