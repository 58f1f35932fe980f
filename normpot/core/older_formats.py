"""All that is known about the files of earlier releases. Each reader upgrades its file here.

So the rest of the code sees only today's formats. `key_baseline.py` does the same for run keys.
"""

import re
from collections.abc import Collection
from typing import Any

from normpot.core.key_baseline import BASELINE

Json = dict[str, Any]

_NOT_CHECKED = "the release that ran this study did not check that"
_TESTED_AGAIN = (
    "This study was first judged by a test of means. The verdicts here are those of rank tests on "
    "the same seeds."
)
_OF_CASES = ("coverage", "ego_coverage", "sanctioned_share", "frames_to_sanction")


def checkpoint(description: Json) -> Json:
    """Returns a checkpoint's description, with the learner's name and settings in `training`."""
    return description | {"training": {"agent": "ppo", "settings": {}, **description["training"]}}


def recording_has_one_stream(format_version: int) -> bool:
    """Returns whether all chance in a recording came from one stream, as it did in format 1."""
    return format_version == 1


def snapshot_leaf(path: str) -> str:
    """Returns the stored name of a snapshot's leaf. Format 1 numbers those in the list `arrays`."""
    return path.removeprefix("arrays.") or "state"


def run_record(record: Json) -> Json:
    """Returns a `run.json` in which each evaluation has its list of `players`, if an empty one."""
    evaluations = {name: {"players": [], **one} for name, one in record["evaluations"].items()}
    return record | {"evaluations": evaluations}


def unmarked_revision(measured: Collection[str], metric: str, current: int) -> int:
    """Returns the revision of a metric in a table from before revisions were stored beside it.

    Args:
      measured: the names of the metrics in that table.
      metric: the one that is asked about.
      current: its revision today, which is assumed for a plug-in's metric.

    Returns:
      The revision.
    """
    if metric in _OF_CASES and "group_coverage" in measured:
        return 1  # These runs already counted the cases that a focal player's zap ended.
    return 0 if metric in BASELINE["metrics"] else current


def results(stored: Json) -> Json:
    """Returns a `results.json` with `notes` and `trends`, and each contrast's newer keys."""

    def seeds(cell: str) -> set[int]:
        failed = (one["seed"] for one in stored["failures"] if one["arm"] == cell)
        return {*stored["cells"][cell]["seeds"], *failed}

    def contrast(row: Json, a: str, b: str) -> Json:
        """Format 2 first said `paired` for it, and the trends of format 1 did not say it."""
        return row | {"same_seeds": row.get("same_seeds", row.get("paired", seeds(a) == seeds(b)))}

    def tested(row: Json) -> Json:
        """Nothing shows that the final values of an earlier release's learners had settled."""
        recipes = (stored["cells"][row[side]]["recipe"] for side in "ab")
        trained = (one for one in recipes if not one["policy"] or "arm:" in str(one["config"]))
        steps = max((one["steps"] for one in trained), default=0)
        trains = steps and stored["world"] != "mars_colony"  # There, steps are one life.
        is_speed = re.fullmatch("(steps_to|reached)_.*|.*_auc", row["metric"])
        unchecked: Json = {
            "settled": False,
            "steps": steps,
            "changes": [],
            "not_checked": _NOT_CHECKED,
        }
        known: Json = {"by_budget": []} | (
            unchecked if trains and not is_speed else {"settled": None}
        )
        return contrast(row if "settled" in row else row | known, row["a"], row["b"])

    def point(row: Json) -> Json:
        effect = row["effect"] and contrast(row["effect"], row["effect"]["a"], row["effect"]["b"])
        return row | {"effect": effect}

    def trend(row: Json) -> Json:
        first = stored["sweeps"][row["sweep"] - 1]["points"][0]["arms"]
        return contrast(row, first[row["a"]], first[row["b"] or row["a"]])

    return stored | {
        "notes": stored.get("notes", []) + [_TESTED_AGAIN] * (stored["format_version"] < 2),
        "contrasts": list(map(tested, stored["contrasts"])),
        "sweeps": [one | {"points": list(map(point, one["points"]))} for one in stored["sweeps"]],
        "trends": list(map(trend, stored.get("trends", ()))),
    }


def audit_has_an_earlier_test(contrasts: Collection[Json], gains: Collection[Json]) -> bool:
    """Returns whether any of an audit's contrasts or gains is from the test of version 0.2."""
    return any("same_seeds" not in one for one in contrasts) or any(
        "paired" not in one for one in gains
    )
