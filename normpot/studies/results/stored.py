"""The names in `results.json`, and its blanks for metrics that were not measured."""

from collections.abc import Mapping
from typing import Any

from normpot.studies.results.world_description import world_of

Results = Mapping[str, Any]
INACTIVE = "inactive"  # In place of a verdict, where an institution never had any effect.
LEARNERS_FAILED = "learners_failed"  # In a cell, how they did; in a contrast, in which cells.
RARE_IN_TRAINING = "rare_in_training"  # In a cell, the institutions; in a contrast, those by cell.
SHARED_PLAYERS = "shared_players"  # In a contrast, the cells whose runs are not independent.
# Each of these keys of a contrast or a trend withholds its verdict, whatever the test found.
FLAWS = RARE_IN_TRAINING, LEARNERS_FAILED, SHARED_PLAYERS
UNSETTLED = "unsettled"  # Why equivalence is withheld; and an outcome of an audit's check.
LEVEL, EFFECT, CONDUCT = "level", "effect", "conduct"  # The kinds of a contrast's `changes`.
AUDIT_FILE = "audit.json"
VARIATIONS = "learner", "networks", "budget", "withdrawal"  # An audit's checks with an outcome.
FOR_EACH_ARM = "deviation", "schelling"
CHECKS = VARIATIONS + FOR_EACH_ARM


def failed_seeds(results: Results, cell: str) -> list[int]:
    """Returns the seeds that a cell should have had, and lacks because their runs failed."""
    failed = (one["seed"] for one in results["failures"] if one["arm"] == cell)
    return sorted(set(failed) - set(results["cells"][cell]["seeds"]))


def planned_seeds(results: Results, cell: str) -> tuple[int, ...]:
    """Returns the seeds that a cell has, and then those whose runs failed."""
    return *results["cells"][cell]["seeds"], *failed_seeds(results, cell)


def completed(results: Results) -> Results:
    """Returns the results with blanks for the world's metrics that they do not have."""
    measures, arms, cells = world_of(results).measures, {}, {}
    for name, cell in results["cells"].items():
        seeds, points = len(cell["seeds"]), len(cell["curve_steps"])
        blank = dict.fromkeys(("mean", "low", "high", "iqm")) | {"seeds": [None] * seeds}
        blank |= {"count": 0, "missing": seeds + len(failed_seeds(results, name))}
        arms[name] = dict.fromkeys(measures.study_metrics, blank) | results["arms"][name]
        curves = dict.fromkeys(measures.metrics, [[None] * points] * seeds if points else [])
        cells[name] = cell | {"curves": curves | cell["curves"]}
    notes, stored = list(results["notes"]), results["arms"][results["main_arms"][0]]
    if newer := [metric for metric in measures.metrics if metric not in stored]:
        notes.append(f"Left blank, since normpot did not yet measure it: {', '.join(newer)}.")
    return {**results, "arms": arms, "cells": cells, "notes": notes}


def is_clear(fact: Mapping[str, Any]) -> bool:
    """Returns whether a deviator's fact differs from a member's: its interval, if any, omits 0."""
    return bool(fact["low"] is None or fact["low"] * fact["high"] > 0)
