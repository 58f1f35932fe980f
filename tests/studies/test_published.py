"""The manual's tables agree with the runs that are kept in docs/runs.

A table after `<!-- runs: NAME -->` is checked against docs/runs/NAME.csv, a study's `runs.csv`.
The heads of an entry's row and column name, in backticks, a metric and one or two of the study's
cells. For one the entry is its mean, and for two their typical difference, with or without the
interval, by the test that a study would use. A column headed `p` has the uncorrected p of the
difference to its left. Names in the table's corner hold for every entry. A suite's file has a
column `study`, and a head names one.
"""

import csv
import json
import pathlib
import re

import pytest

from normpot.core.registry import get_world
from normpot.studies.statistics import estimates, pairing, verdicts

ROOT = pathlib.Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
RUNS = ROOT / "docs" / "runs"
NUMBER = r"([+−-]?\d[\d,]*(?:\.\d+)?)"
ENTRY = re.compile(rf"{NUMBER}(?: \[{NUMBER}, {NUMBER}\])?")
MARKED = re.compile(r"^<!--\s*runs:\s*(\S+)\s*-->\s*^((?:\|.*\n?)*)", re.MULTILINE)
TABLES = [found for page in PAGES for found in MARKED.findall(page.read_text())]
WORLDS = "normative_harvest", "grid_trust", "mars_colony", "survival", "clean_up"
LIMITS = {
    name: (metric.least, metric.most)
    for world in WORLDS
    for name, metric in get_world(world).measures.metrics.items()
}


def runs_of(name):
    return list(csv.DictReader((RUNS / f"{name}.csv").read_text().splitlines()))


def expected(runs, heads):
    """Returns the mean or the difference, the ends of its interval, and p if it is a difference."""
    names, known = re.findall(r"`([^`]+)`", heads), {run["cell"] for run in runs}
    if studies := {run.get("study") for run in runs}.intersection(names):
        (study,) = studies
        runs = [run for run in runs if run["study"] == study]
        names.remove(study)
    cells, metrics = [n for n in names if n in known], [n for n in names if n not in known]
    assert len(metrics) == 1 and len(cells) in (1, 2), f"name a metric and its cells: {heads}"
    (metric,), own = metrics, [[run for run in runs if run["cell"] == cell] for cell in cells]
    values = [{run["seed"]: float(run[metric]) for run in rows if run[metric]} for rows in own]
    if len(cells) == 1:
        return *estimates.over_runs(
            list(values[0].values()), LIMITS.get(metric, estimates.NO_LIMITS)
        )[:3], None
    same_seeds = {run["seed"] for run in own[0]} == {run["seed"] for run in own[1]}
    tolerance = max(abs(x) for one in values for x in one.values()) * verdicts.ROUNDING_IN_32_BITS
    comparison = pairing.comparison(*map(pairing.Arm, values), same_seeds, tolerance)
    (found,) = verdicts.together([comparison])
    return tuple(found[key] for key in ("typical_difference", "low", "high", "p"))


def rounds_to(value, shown):
    half_digit = 0.5 * 10 ** -len(shown.partition(".")[2])
    return abs(value - float(shown.replace("−", "-").replace(",", ""))) <= half_digit * (1 + 1e-9)


def check(table, runs):
    lines = [
        [part.strip() for part in line.strip()[1:-1].split("|")] for line in table.splitlines()
    ]
    assert len(lines) > 2, "no table follows the comment"
    (corner, *columns), _, *rows = lines
    for head, *entries in rows:
        p = None
        for column, entry in zip(columns, entries, strict=True):
            if not entry:  # It was not run.
                continue
            values = [p]
            if column != "p":
                *values, p = expected(runs, f"{head} {column} {corner}")
            assert (match := ENTRY.fullmatch(entry)), f"cannot check {entry!r}"
            for place, shown in enumerate(filter(None, match.groups())):
                assert rounds_to(values[place], shown), f"{head}, {column}: {entry} for {values}"


def test_every_kept_study_has_a_table_and_every_marked_table_its_study():
    assert TABLES
    assert {f"{name}.csv" for name, _ in TABLES} == {path.name for path in RUNS.iterdir()}


@pytest.mark.parametrize(("name", "table"), TABLES, ids=[name for name, _ in TABLES])
def test_a_published_table_follows_from_its_runs(name, table):
    check(table, runs_of(name))


def test_the_shares_in_the_atlas_figure_follow_from_its_runs():
    runs = runs_of("atlas")
    gaps = json.loads((ROOT / "docs/figures/atlas.json").read_text())["gaps"]
    drawn = {
        (world, arm) for world, one in gaps.items() for arm in [*one["arms"], "none", "script"]
    }
    assert drawn and drawn == {(run["study"], run["cell"]) for run in runs}
    for world, one in gaps.items():
        gap, least, *_ = expected(runs, f"`{world}` `reward_rate` `script` `none`")
        for arm, cell in one["arms"].items():
            difference = expected(runs, f"`{world}` `reward_rate` `{arm}` `none`")[0]
            share = pytest.approx(difference / gap) if least > 0 else None
            assert cell["share"] == share, (world, arm)


# The differences are 4, 5 and 6, three times each, and p is 2 of 512 signings.
BY_HAND = """\
| Metric | `a` | `b` | `a` − `b` | p |
|---|---|---|---|---|
| Reward, `r` | 45.0 | 40.0 [18.9, 61.1] | +5.00 [4.50, 5.50] | 0.004 |
"""
VALUES = {"a": [4, 15, 26, 34, 45, 56, 64, 75, 86], "b": range(0, 90, 10)}
INVENTED = [
    {"cell": cell, "seed": str(seed), "r": str(value)}
    for cell, values in VALUES.items()
    for seed, value in enumerate(values)
]


def test_a_table_worked_out_by_hand_passes_and_any_wrong_digit_fails():
    check(BY_HAND, INVENTED)
    digits = list(re.finditer(r"\d", BY_HAND))
    assert len(digits) == 25
    for digit in digits:
        for step in (1, -1):
            wrong = str((int(digit[0]) + step) % 10)
            with pytest.raises(AssertionError):
                check(BY_HAND[: digit.start()] + wrong + BY_HAND[digit.end() :], INVENTED)


def test_a_suites_table_takes_each_column_from_its_study():
    doubled = [run | {"study": "two", "r": str(2 * int(run["r"]))} for run in INVENTED]
    runs = [run | {"study": "one"} for run in INVENTED] + doubled
    table = "| `r`, less `b` | `one` | `two` |\n|---|---|---|\n| `a` | +5.0 | +10.0 |\n"
    check(table, runs)
    with pytest.raises(AssertionError):
        check(table.replace("+10", "+5"), runs)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [("+5", "−5"), ("`a` − `b`", "`b` − `a`"), ("45.0", "about 45"), ("`r`", "r"), (BY_HAND, "")],
    ids=["sign", "order", "words", "no metric", "no table"],
)
def test_what_is_wrong_or_cannot_be_checked_fails(right, wrong):
    with pytest.raises(AssertionError):
        check(BY_HAND.replace(right, wrong), INVENTED)
