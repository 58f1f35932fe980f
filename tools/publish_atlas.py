"""Puts runs of the preset `atlas` into the manual: `python tools/publish_atlas.py FOLDER...`.

A folder may hold only some of the worlds. Those replace their rows in the manual's runs, tables
and figure, and the other worlds keep theirs.
"""

import json
import pathlib
import re
import sys
from collections.abc import Callable
from typing import Any

import pandas as pd

import normpot
from normpot.core import files
from normpot.studies.design import reading
from normpot.studies.reporting import figures

DOCS = pathlib.Path(__file__).parents[1] / "docs"
PAGE, RUNS = DOCS / "atlas.md", DOCS / "runs" / "atlas.csv"
FIGURE, SHARES = DOCS / "figures" / "atlas.png", DOCS / "figures" / "atlas.json"
WORLDS = list(reading.read("atlas")[2]["studies"])
ARMS = ["none", "fine", "time-out", "reputation", "peer sanctions", "common reward"]
ARMS += ["subsidy", "designed", "script"]
STRENGTHS = ["fine.amount", "time_out.frames", "reputation.cost_above", "peer_sanction.amount"]
STRENGTHS += ["subsidy.amount"]


def add(folder: str, runs: pd.DataFrame, shares: dict[str, Any]) -> pd.DataFrame:
    """Adds a suite's worlds to what the figure draws, and returns the runs with theirs."""
    suite = normpot.load_study(folder)
    for name, study in suite["studies"].items():
        shares["studies"][name] = {
            "title": study["title"],
            "contrasts": [{"metric": study["contrasts"][0]["metric"]}],
        }
        arms = suite["gaps"][name]["arms"]
        in_order = {arm: arms[arm] for arm in ARMS if arm in arms}
        shares["gaps"][name] = suite["gaps"][name] | {"arms": in_order}
    shares["gaps"] = {name: shares["gaps"][name] for name in WORLDS if name in shares["gaps"]}
    final = suite.runs.filter(regex=r"(?<!_auc)$")  # The atlas's curves have only one point.
    both = pd.concat([runs[~runs["study"].isin(suite["studies"])], final])
    return both.sort_values("study", key=lambda names: names.map(WORLDS.index), kind="stable")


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
