"""A study's tables for a manuscript: its arms, its contrasts, its settings and its audit."""

import collections
from collections.abc import Mapping
from typing import Any

from normpot.core import text
from normpot.studies.design.sweeps import spelled
from normpot.studies.reporting import answer, audit, settling, wording
from normpot.studies.reporting.figures import Subject
from normpot.studies.reporting.paper.latex import Table
from normpot.studies.results.stored import LEARNERS_FAILED

_MOST_METRICS = 3
_SHORT = {"ppo": "PPO", "recurrent_ppo": "recurrent PPO", "pqn": "PQN"}


def _trained(subject: Subject) -> str:
    """Returns a sentence that names the learners and their budgets, if any arm trains."""
    recipes = (subject.results["cells"][arm]["recipe"] for arm in subject.arms)
    each = dict.fromkeys(
        f"{_SHORT.get(one['agent'], one['agent'])} for {settling.frames(one['steps'])}"
        for one in recipes
        if not one["policy"]
    )
    return f" Players trained with {text.listed(list(each))}." if each else ""


def _estimate(entry: Mapping[str, Any], seeds: int) -> str:
    is_partial = entry["count"] not in (0, seeds)
    return text.interval(entry) + f" ({wording.seeds_behind(entry)} seeds)" * is_partial


def of_arms(subject: Subject) -> Table:
    """Returns each arm's means: of the metrics that contrasts name, and then the world's own."""
    results = subject.results
    named = (row["metric"] for row in results["contrasts"])
    others = filter(subject.varies, wording.headline_metrics(results))
    metrics = list(dict.fromkeys([*named, *others]))[:_MOST_METRICS]
    rows = [["Arm", "Seeds", *map(subject.label, metrics)]]
    for arm in dict.fromkeys([*subject.arms, *subject.pair]):
        cell, entries = results["cells"][arm], (results["arms"][arm][one] for one in metrics)
        name = subject.name(arm) + " (learners failed)" * (LEARNERS_FAILED in cell)
        seeds = len(cell["seeds"])
        rows.append([name, str(seeds), *(_estimate(entry, seeds) for entry in entries)])
    caption = f"Means over seeds, with 95% intervals.{_trained(subject)}"
    if results["contrasts"][0].get("settled") is False:
        caption += " The primary result is not shown to have settled at this budget."
    return Table("arms", caption, rows, "Lr" + "R" * len(metrics))


def of_contrasts(subject: Subject) -> Table:
    """Returns each contrast's estimate, test and verdict."""
    contrasts = subject.results["contrasts"]
    rows = [["Contrast", "Typical difference", "p", "Verdict", "Settled"]]
    for row in contrasts:
        has_p = row["p_corrected"] is not None and not answer.has_no_test(row)
        estimate = text.interval(row, "typical_difference")
        p = f"{row['p_corrected']:.2g}" if has_p else "–"
        verdict = "none" if row["withheld"] else row["verdict"]
        rows.append([subject.difference(row), estimate, p, verdict, settling.state(row)])
    caption = [
        "The typical difference is the Hodges–Lehmann estimate, with its "
        f"{contrasts[0]['confidence']:.0%} interval.{_trained(subject)}"
    ]
    if len(contrasts) > 1:
        caption.append(
            "The first contrast is the primary one. The others are corrected together by Holm's "
            "method, which widens their intervals or, with few seeds, leaves them without one."
        )
    for number, row in enumerate(contrasts, start=1):
        if why := answer.why_withheld(row):
            caption.append(f"Contrast {number} has no verdict, since {why}.")
    return Table("contrasts", " ".join(caption), rows, "Lrrll")


def _settings_of(cell: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    recipe = cell["recipe"]
    found = {**defaults, **recipe["config"], **cell.get("implied", {})}
    found |= {f"{key}, in evaluation": value for key, value in cell.get("evaluate", {}).items()}
    found |= {key: recipe[key] for key in ("policy", "continue_from") if recipe.get(key)}
    if recipe["policy"]:
        return found
    return found | {"agent": recipe["agent"], "steps": recipe["steps"], **recipe["learner"]}


def of_settings(subject: Subject, defaults: Mapping[str, Any]) -> Table:
    """Returns every setting of the arms. `defaults` are the world's, as the study stored them."""
    arms = {arm: _settings_of(subject.results["cells"][arm], defaults) for arm in subject.arms}
    rows, maps = [["Setting", "Value"]], dict[str, int]()
    for key in dict.fromkeys(key for settings in arms.values() for key in settings):
        by_value = collections.defaultdict(list)
        for arm in (arm for arm in arms if key in arms[arm]):
            value, words = arms[arm][key], spelled(arms[arm][key])
            if isinstance(value, str) and "\n" in value:
                words = f"map {maps.setdefault(value, len(maps) + 1)}"
            by_value[words].append(f"“{subject.name(arm)}”")
        each = (
            value + f" in {text.listed(names)}" * (len(names) < len(arms))
            for value, names in by_value.items()
        )
        rows.append([subject.name(key), "; ".join(each)])
    caption = "The settings of every arm."
    caption += " Sweeps vary some of them." * bool(subject.results["sweeps"])
    return Table("settings", caption, rows, "lL", is_long=True)


def of_audit(subject: Subject, audited: Mapping[str, Any]) -> Table:
    """Returns the audit's checks, as the terminal and the report show them."""
    heading, *rows = audit.table(audited, subject.name, subject.label)
    caption = f"The audit of the primary contrast.{_trained(subject)}"
    if audited["checks"]:
        caption += " A check holds if it has the study's verdict and at least half its effect."
    if audited["deviation"]:
        caption += " A deviator is one player who trains against the fixed others."
    if audited["schelling"]:
        caption += (
            " There is greed if a player gains by defecting among cooperators, and fear if it gains"
            " by defecting among defectors."
        )
    return Table("audit", caption, [[one.capitalize() for one in heading], *rows], "LlrL")
