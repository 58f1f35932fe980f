"""Searches the entries of lists and tables with CMA-ES (Hansen and Ostermeier, 2001).

Each candidate is scored by players who learn under it from scratch. A generation's candidates share
one seed, so that luck does not rank them, and train as one batch. The search resumes by drawing the
same candidates again, and finding their runs in the folder.
"""

import dataclasses
import functools
import math
import sys
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import cmaes
import numpy as np

from normpot.core import plugins, text
from normpot.core.environment import Trace, joined
from normpot.core.errors import InputError, within
from normpot.core.policy import Policy
from normpot.core.world import MAXIMIZE
from normpot.evaluation import episodes, governed, policies
from normpot.studies import trials
from normpot.studies.design.ranges import Entries, Range
from normpot.studies.design.settings import Cell
from normpot.studies.ladder import Complete
from normpot.studies.study import Study
from normpot.studies.trials import Settings, Trial

MAX_NUMBERS = 1000
_FINALISTS = 3  # Of the last generation. They meet its mean and the starting point.
_MOST_FRAMES = 2000  # Of each script's episode.
_LEAST_FRAMES = 200  # Of each script. In fewer, an act can by chance look like a lasting state.
_DIGITS = 3


class _Number(NamedTuple):
    """One dimension of the search, in which it starts from a standard normal distribution."""

    key: str
    entry: str | int | None  # Its name in a table or its place in a list; None for a setting.
    bounds: Entries | Range
    start: float
    spread: float

    def at(self, deviations: float) -> float:
        value = self.start + self.spread * deviations
        if isinstance(self.bounds, Range):  # Its start and its spread are shares of the range.
            return self.bounds.rounded(self.bounds.at(min(max(value, 0), 1)))
        return float(min(max(float(f"{value:.{_DIGITS}g}"), self.bounds.low), self.bounds.high))


def _traces(study: Study, cell: Cell) -> list[Trace]:
    """Returns a trace of each of the world's scripts in all seats, with random play first."""
    world, config = study.world, cell.experiment.config.ungoverned.all_focal
    config = config.replaced({"episode_timesteps": min(config.episode_timesteps, _MOST_FRAMES)})
    assert study.tuning
    seed, engine = study.tuning.seeds.start, cell.experiment.engine

    def first_episodes(policy: Policy, count: int) -> Trace:
        """Joins this many episodes, or more if they are too short."""
        played = episodes.recorded(world, config, policy, seed, count, engine, whole_trace=True)
        trace = joined([recorder.trace() for recorder, _ in played])
        enough = math.ceil(count * _LEAST_FRAMES / len(trace["frame"]))
        return trace if enough <= count else first_episodes(policy, enough)

    names = sorted(world.policies, key=lambda name: name != "random")
    scripts = (policies.script(world.name, config, name) for name in names if name != "noop")
    return [first_episodes(one, 1) for one in scripts if one.compiles or engine == "lua"]


def _entries(study: Study, arm: str, key: str, bounds: Entries, traces: Any) -> list[_Number]:
    """Returns a list's or a table's entries. One that the study gives a value keeps it."""
    cell, (label, _, name) = study.cells[arm], key.partition(".")
    governance = cell.experiment.config.governance
    institution, place = governance.labelled[label], list(governance.labelled).index(label)
    spec = governed.chain_of(study.world.name, cell.experiment.config).static.specs[place]
    now = getattr(institution, name)
    starts = dict(now) if isinstance(now, Mapping) else dict(enumerate(now))
    with plugins.blaming():
        given = institution.spreads(name, spec, traces())
    spreads: Mapping[Any, float] = dict.fromkeys(starts, (bounds.high - bounds.low) / 4)
    if given is not None:
        spreads = given if isinstance(given, Mapping) else dict(enumerate(given))
    found = [
        _Number(key, entry, bounds, min(max(starts.get(entry, 0), bounds.low), bounds.high), spread)
        for entry, spread in spreads.items()
        if f"{key}.{entry}" not in study.specs[arm].values
    ]
    if not 0 < len(found) <= MAX_NUMBERS:
        raise InputError(f"it has {len(found)} entries to search, and needs 1 to {MAX_NUMBERS:,}")
    if not all(0 < one.spread < math.inf for one in found):
        raise plugins.fault(institution.spreads, f"each spread of {key} must be above 0")
    return [one._replace(spread=min(one.spread, bounds.high - bounds.low)) for one in found]


def numbers(study: Study, arm: str) -> list[_Number]:
    """Returns the dimensions of an arm's search, or raises `InputError` if it has none."""
    assert study.tuning
    traces, found = functools.cache(lambda: _traces(study, study.cells[arm])), []
    for key, bounds in study.tuning.spaces[arm].items():
        if isinstance(bounds, Range):
            found.append(_Number(key, None, bounds, start=0.5, spread=0.25))
        elif isinstance(bounds, Entries):
            with within(key):
                found += _entries(study, arm, key, bounds, traces)
    return found


def _settings(space: Sequence[_Number], point: np.ndarray) -> Settings:
    found: Settings = {}
    for number, deviations in zip(space, point.tolist(), strict=True):
        if number.entry is None:
            found[number.key] = number.at(deviations)
        elif isinstance(number.entry, str):
            found.setdefault(number.key, {})[number.entry] = number.at(deviations)
        else:
            found.setdefault(number.key, []).append(number.at(deviations))
    return found


def like_the_candidates(study: Study, arm: str) -> list[Cell]:
    """Returns cells with as many runs as the search of an arm will have, for the study's plan."""
    tuning = study.tuning
    assert tuning
    count = tuning.generations * tuning.population + (_FINALISTS + 2) * len(tuning.seeds)
    (cell,) = trials.question_of(study, tuning, arm, {}).cells
    return [dataclasses.replace(cell, seeds=range(tuning.seeds.start, tuning.seeds.start + count))]


def searched(study: Study, arm: str, complete: Complete) -> dict[str, Any]:
    """Evolves an arm's settings, and then picks the best of a few finalists on the tuning's seeds.

    Args:
      study: one whose tuning has a list or a table for this arm.
      arm: the arm.
      complete: runs the candidates.

    Returns:
      The arm's entry under `tuning`. Its `trials` are the finalists, and its `generations` have
      each candidate's score, or None where it has none.
    """
    tuning, space = study.tuning, numbers(study, arm)
    assert tuning
    ((metric, direction),) = tuning.goals.items()
    start = np.zeros(len(space))
    strategy = cmaes.CMA(start, 1.0, seed=tuning.seeds.start, population_size=tuning.population)

    def loss(trial: Trial) -> float:
        if "values" not in trial:
            return sys.float_info.max
        return float(trial["values"][metric] * (-1 if direction == MAXIMIZE else 1))

    generations = []
    for number in range(tuning.generations):
        print(f"Searching {arm}: generation {number + 1} of {tuning.generations}", file=sys.stderr)
        points = [strategy.ask() for _ in range(tuning.population)]
        own = tuning._replace(seeds=range(seed := tuning.seeds.stop + number, seed + 1))
        scored = trials.scored(study, own, arm, [_settings(space, one) for one in points], complete)
        strategy.tell(list(zip(points, map(loss, scored), strict=True)))
        generations.append([one.get("values", {}).get(metric) for one in scored])
        ranked = sorted(scored, key=loss)
        best = ranked[0].get("values", {}).get(metric)
        print(f"Its best {metric} is {text.number(best)}.", file=sys.stderr)
    # Of equal scores the first wins, and so the starting point if nothing is better.
    finalists = [_settings(space, start), _settings(space, strategy.mean)]
    finalists += [one["settings"] for one in ranked[:_FINALISTS]]
    distinct = list({repr(one): one for one in finalists}.values())
    found = trials.chosen(tuning, arm, trials.scored(study, tuning, arm, distinct, complete))
    return found | {"generations": generations}
