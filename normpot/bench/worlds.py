"""The worlds beside Harvest, with their minds at work: speed, and memory over a long run."""

import functools
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

from etils import epy

import normpot
from normpot.bench import growth
from normpot.core import runtime
from normpot.engines.lab2d import meltingpot_import

with epy.lazy_imports():
    from normpot.bench import speed
    from normpot.engines.lab2d import environment as lab2d_environment
    from normpot.evaluation import episodes
    from normpot.substrates.survival import config, environment

Work = Callable[[], int]  # Plays some frames, and returns how many.


class Case(NamedTuple):
    name: str
    prepare: Callable[[], Work]
    target: float  # Times the frame rate of stock Melting Pot.
    frames: int  # Memory is read after these, and after ten times as many.


def _learner(world: str, **values: Any) -> Any:
    return normpot.make_learner(world, **values)


def linear_learners() -> Work:
    """Training as `study` runs it. Each call starts an episode and plays it to its end."""
    learner = _learner("grid_trust", agent="trust", episodes=10**9)

    def work() -> int:
        learner.step()
        return int(learner.last_episodes(1)[0].shared["frames"].total)

    return work


def colonists() -> Work:
    """One colony without an end. Each call plays 100 cycles, and takes its metrics."""
    learner = _learner("mars_colony", agent="inheritance", steps=10**9, log_interval=100)

    def work() -> int:
        before = learner.steps
        learner.step()
        return int(learner.steps - before)

    return work


def brains(agent: str = "brain") -> Work:
    """Briefly trained, with every part at work. Each call starts an episode and plays it out."""
    learner = _learner("survival", agent=agent, steps=4000)
    while learner.steps < 4000:
        learner.step()
    env, team = environment.Wilds(config.WildsConfig(), 0), learner.policy().actor(0)

    def work() -> int:
        """Only ticks with all four alive are played, since the dead cost nothing."""
        frames = episodes.frames(
            lab2d_environment.LuaEnvironment(env), team, 0, env.level.episode + 1
        )
        return 1 + sum(1 for _ in itertools.takewhile(lambda _: len(team.living) == 4, frames))

    work()  # It compiles.
    return work


CASES = (
    Case("Grid Trust: four linear learners in training", linear_learners, 12, 50_000),
    Case("Mars Colony: 50 colonists thinking", colonists, 1, 10_000),
    Case("Survival: four full brains", brains, 2, 5_000),
    Case(
        "Survival: four integrated brains", functools.partial(brains, "integrated_brain"), 2, 5_000
    ),
)


def _speed(repeats: int) -> list[dict[str, Any]]:
    rows = [speed.Row(case.name, "nothing", case.prepare, case.target) for case in CASES]
    return speed.measure(repeats, 3, [*speed.stock_rows(), *rows])[1:]


def _megabytes(case: Case) -> dict[str, float]:
    runtime.pin_to_one_core()
    work, done, found = case.prepare(), 0, {}
    for key, frames in (("megabytes", case.frames), ("ten_times_as_long", 10 * case.frames)):
        while done < frames:
            done += work()
        found[key] = growth.peak_megabytes()
    return {"frames": case.frames} | found


def measure(repeats: int) -> list[dict[str, Any]]:
    if not meltingpot_import.is_installed():
        return []
    rates = growth.in_new_process(functools.partial(_speed, repeats))
    sizes = [growth.in_new_process(functools.partial(_megabytes, case)) for case in CASES]
    return [
        {key: row[key] for key in ("work", "rate", "ratio", "target")} | size
        for row, size in zip(rates, [dict.fromkeys(sizes[0]), *sizes], strict=True)
    ]
