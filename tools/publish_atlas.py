"""Puts runs of the preset `atlas` into the manual: `python tools/publish_atlas.py FOLDER...`.

A folder may hold only some of the worlds, and only some arms of each beside `none` and `script`.
Those arms replace their runs in the manual, and are compared with the kept runs of `none`.
"""

import json
import pathlib
import re
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

import normpot
from normpot.core import files
from normpot.studies.design import reading
from normpot.studies.reporting import figures
from normpot.studies.results.stored import INACTIVE
from normpot.studies.statistics import pairing, verdicts

DOCS = pathlib.Path(__file__).parents[1] / "docs"
PAGE, RUNS = DOCS / "atlas.md", DOCS / "runs" / "atlas.csv"
FIGURE, SHARES = DOCS / "figures" / "atlas.png", DOCS / "figures" / "atlas.json"
PRESET = reading.read("atlas")[2]
WORLDS, YARDSTICK = list(PRESET["studies"]), PRESET["yardstick"]
PRIMARY, CONTROL, METRIC = (PRESET["primary"][key] for key in ("a", "b", "metric"))
ARMS = ["none", "fine", "time-out", "reputation", "peer sanctions", "common reward"]
ARMS += ["subsidy", "designed", "script"]
STRENGTHS = ["fine.amount", "time_out.frames", "reputation.cost_above", "peer_sanction.amount"]
STRENGTHS += ["subsidy.amount"]


def by_seed(runs: pd.DataFrame, world: str, arm: str) -> pd.Series:
    """Returns the atlas's metric in each run of an arm."""
    return runs[(runs["study"] == world) & (runs["arm"] == arm)].set_index("seed")[METRIC]


def compared(a: pd.Series, b: pd.Series) -> verdicts.Comparison:
    """Returns the unpaired comparison of two arms' values."""
    rounding = max(a.abs().max(), b.abs().max()) * verdicts.ROUNDING_IN_32_BITS
    return pairing.comparison(pairing.Arm(a.to_dict()), pairing.Arm(b.to_dict()), False, rounding)


def correct_together(runs: pd.DataFrame, world: str, row: dict[str, Any]) -> None:
    """Tests a world's secondary contrasts as one family, as a study of all its arms does."""
    cells = {arm: cell for arm, cell in row["arms"].items() if arm != PRIMARY}
    family = [compared(by_seed(runs, world, arm), by_seed(runs, world, CONTROL)) for arm in cells]
    for cell, tested in zip(cells.values(), verdicts.together(family), strict=True):
        if row["gap"]:
            cell["share"] = tested["typical_difference"] / row["gap"]
            cell |= {end: tested[end] / row["gap"] for end in ("low", "high")}
        if not (cell["withheld"] or cell["verdict"] == INACTIVE):
            cell["verdict"] = tested["verdict"]


def check_scale(runs: pd.DataFrame, new: pd.DataFrame, world: str) -> None:
    """Exits unless the arms at the two ends of a world's scale agree with their kept runs.

    Another kind of processor trains each seed along another path, so only the script must repeat.
    """
    (control,) = verdicts.together([compared(*(by_seed(x, world, CONTROL) for x in (runs, new)))])
    scripts = (by_seed(x, world, YARDSTICK) for x in (runs, new))
    if control["verdict"] in ("higher", "lower") or not np.allclose(*scripts):
        sys.exit(f"In {world}, {CONTROL} or {YARDSTICK} has changed, so run all the arms.")


def add(folder: str, runs: pd.DataFrame, shares: dict[str, Any]) -> pd.DataFrame:
    """Adds a suite's arms to what the figure draws, and returns the runs with theirs."""
    suite = normpot.load_study(folder)
    added = suite.runs.filter(regex=r"(?<!_auc)$")  # The atlas's curves have only one point.
    for name, study in suite["studies"].items():
        new = added[added["study"] == name]
        row, kept = suite["gaps"][name], shares["gaps"].get(name, {"arms": {}})
        only_some_arms = bool(kept["arms"].keys() - row["arms"].keys())
        if only_some_arms:
            check_scale(runs, new, name)
            new = new[~new["arm"].isin([CONTROL, YARDSTICK])]
            row = kept | {"arms": kept["arms"] | row["arms"]}
        row = row | {"arms": {arm: row["arms"][arm] for arm in ARMS if arm in row["arms"]}}
        runs = pd.concat([runs, new]).drop_duplicates(["study", "arm", "seed"], keep="last")
        if only_some_arms:
            correct_together(runs, name, row)
        shares["studies"][name] = {"title": study["title"], "contrasts": [{"metric": METRIC}]}
        shares["gaps"][name] = row
    shares["gaps"] = {name: shares["gaps"][name] for name in WORLDS if name in shares["gaps"]}
    return runs.sort_values("study", key=lambda names: names.map(WORLDS.index), kind="stable")


def with_table(page: str, corner: str, values: pd.DataFrame, shown: Callable[[float], str]) -> str:
    """Replaces the page's table that has this corner. Its rows are worlds."""
    rows = [[corner, *(f"`{name}`" for name in values.columns)]]
    for world, row in values.iterrows():
        rows.append([f"`{world}`", *("" if pd.isna(one) else shown(one) for one in row)])
    head, *body = (f"| {' | '.join(row)} |\n" for row in rows)
    table = "".join([head, "|---" * len(rows[0]) + "|\n", *body])
    return re.sub(rf"^\| {corner} \|.*\n(\|.*\n)*", table, page, flags=re.MULTILINE)


def main(folders: list[str]) -> None:
    """Rewrites the manual's files."""
    runs = pd.read_csv(RUNS)
    shares = json.loads(SHARES.read_text())
    for folder in folders:
        runs = add(folder, runs, shares)

    page = PAGE.read_text()
    for metric in ("reward_rate", "net_return"):
        means = runs.pivot_table(metric, "study", "arm", sort=False)
        means = means[[arm for arm in ARMS if arm in means]]
        page = with_table(page, f"`{metric}`", means, lambda x: f"{round(x):,}".replace("-", "−"))
    tuned = runs.groupby("study", sort=False)[[name for name in STRENGTHS if name in runs]].first()
    page = with_table(page, "Strength", tuned, "{:g}".format)

    with figures.styled():
        files.write_atomically(FIGURE, figures.encoded(figures.gaps.shares(shares), "png"))
    files.write_atomically(SHARES, json.dumps(shares, indent=1) + "\n")
    files.write_atomically(RUNS, runs.to_csv(index=False))
    files.write_atomically(PAGE, page)


if __name__ == "__main__":
    main(sys.argv[1:])
