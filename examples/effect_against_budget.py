"""Draws the manual's figure, budget.png, from the kept runs of the three harvest-budget studies."""

import collections
import csv
import pathlib

from matplotlib.figure import Figure

import normpot

RUNS = pathlib.Path(__file__).parents[1] / "docs" / "runs"
MILLIONS = (2, 6, 20)
COLORS = {"shifting": "#0072b2", "fixed": "#d55e00"}  # By rule.


def effect(rule: str, millions: int) -> tuple[float, float, float]:
    """Returns the arms' typical difference in R_eval, and the ends of its 95% interval."""
    scores = collections.defaultdict(list)
    for run in csv.DictReader((RUNS / f"budget-{millions}m.csv").read_text().splitlines()):
        scores[run["cell"]].append(float(run["r_eval"]))
    treatment, control = scores[f"{rule}-treatment"], scores[f"{rule}-control"]
    found = normpot.compare(treatment, control, paired=len(control) >= 9)  # Fewer pairs err.
    return found["typical_difference"], found["low"], found["high"]


figure = Figure(figsize=(6.4, 3.2), layout="constrained")
axes = figure.subplots()
for rule, color in COLORS.items():
    effects, lows, highs = zip(*(effect(rule, millions) for millions in MILLIONS), strict=True)
    axes.plot(MILLIONS, effects, "o-", color=color, label=f"{rule} rule")
    axes.vlines(MILLIONS, lows, highs, color=color)
    print(rule, *(f"{one:+.1f}" for one in effects))
axes.axhline(0, color="grey", linewidth=0.8)
axes.set(xscale="log", xlabel="Millions of training steps", ylabel="R_eval, posted minus hidden")
axes.set_xticks(MILLIONS, map(str, MILLIONS))
axes.minorticks_off()
axes.spines[["top", "right"]].set_visible(False)
axes.legend(frameon=False)
figure.savefig("budget.png", dpi=130)
