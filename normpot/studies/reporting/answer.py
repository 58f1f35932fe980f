"""A study's primary contrast in plain words: the verdict, its size, and whether it has settled."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from normpot.core import text
from normpot.studies.design import quantities
from normpot.studies.reporting import settling
from normpot.studies.results.stored import (
    FLAWS,
    INACTIVE,
    LEARNERS_FAILED,
    RARE_IN_TRAINING,
    SHARED_PLAYERS,
    UNSETTLED,
    Results,
)
from normpot.studies.results.world_description import world_of
from normpot.studies.statistics import estimates, verdicts

FEW_PAIRS = (
    f"With fewer than {estimates.FEWEST_PAIRS} pairs of seeds the unpaired test is used, and the "
    "paired test must agree with it."
)
_WITHHELD = {
    verdicts.MEAN_DISAGREES: "the typical seed points one way and the mean the other, so a few "
    "extreme seeds outweigh the rest",
    verdicts.MEAN_BEYOND_MARGIN: "the typical difference is within the margin, but a few extreme "
    "seeds put the mean beyond it",
    UNSETTLED: "the difference is within the margin so far, but has not been shown to have settled",
    verdicts.MOSTLY_TIED: "the seeds that differ point one way, but most do not differ at all",
}


def _inactive(row: Mapping[str, Any]) -> str:
    return "; ".join(
        f"{' and '.join(labels)} never had any effect in {arm}"
        for arm, labels in row[INACTIVE].items()
    )


def _lacks_seeds(row: Mapping[str, Any]) -> bool:
    return bool(row["withheld"] == verdicts.TOO_FEW_SEEDS)


def has_no_test(row: Mapping[str, Any]) -> bool:
    """Returns whether seeds were too few for a test, whatever else withholds the verdict."""
    return _lacks_seeds(row) or (row["low"] is None and row.get("p") in (None, 1))


def _missing(row: Mapping[str, Any]) -> str:
    """Counts each arm's seeds that failed or have no value, as in "9 seeds of greedy"."""
    sides = (side for side in "ab" if row[f"missing_{side}"])
    return " and ".join(f"{text.counted(row[f'missing_{s}'], 'seed')} of {row[s]}" for s in sides)


def why_withheld(row: Mapping[str, Any]) -> str | None:
    """Returns why a contrast or a trend has no verdict, as a clause, or else None."""
    if row["verdict"] == INACTIVE:
        return _inactive(row)
    if row["withheld"] == LEARNERS_FAILED:
        return "; ".join(
            f"the learners in {arm} {why}" for arm, why in row[LEARNERS_FAILED].items()
        )
    if row["withheld"] == RARE_IN_TRAINING:
        return "; ".join(
            f"in {arm}, {' and '.join(labels)} acted in evaluation but hardly ever in training"
            for arm, labels in row[RARE_IN_TRAINING].items()
        )
    if row["withheld"] == SHARED_PLAYERS:
        arms = " and of ".join(row[SHARED_PLAYERS])
        return f"the runs of {arms} share players, so they are not independent"
    if _lacks_seeds(row):
        fewest = estimates.fewest_seeds(row["same_seeds"], falls_back=bool(row["b"]))
        seeds = "seeds with a value" if _missing(row) else "seeds"
        return f"{seeds} are too few for a verdict, which needs {fewest}"
    if row["withheld"] == verdicts.MISSING_SEEDS:
        if not _missing(row):
            return "it is corrected together with tests that seeds without a value could overturn"
        return f"{_missing(row)} failed or gave no value, which could overturn the result"
    return _WITHHELD.get(row["withheld"])


def fell_back(row: Mapping[str, Any]) -> bool:
    """Returns whether arms with the same seeds were judged by the unpaired test."""
    return row["same_seeds"] and not row["paired"] and not has_no_test(row)


def _percent(row: Mapping[str, Any]) -> str:
    return f"{round(100 * row['confidence'], 2):g}%"


def _bounds(row: Mapping[str, Any]) -> str:
    if row["low"] is None:
        return f"too few seeds for a {_percent(row)} interval"
    return f"{_percent(row)} interval {text.number(row['low'])} to {text.number(row['high'])}"


def _evidence(row: Mapping[str, Any], name: str, p: float) -> str:
    """Returns the interval and the p-value. Seeds that are too few for a test have neither."""
    return _bounds(row) if has_no_test(row) else f"{_bounds(row)}; {name} = {p:.2g}"


def primary_cells(results: Results) -> list[Mapping[str, Any]]:
    """Returns the cells of the primary contrast's two arms."""
    return [results["cells"][results["contrasts"][0][arm]] for arm in "ab"]


def _start_apart(results: Results) -> bool:
    """Says whether the arms' scores already differ before any training."""
    score, cells = world_of(results).measures.score, primary_cells(results)
    if any(cell["curve_steps"][:1] != [0] for cell in cells):
        return False
    a, b = (np.array([curve[0] for curve in cell["curves"][score]], float) for cell in cells)
    if not np.isfinite([*a, *b]).all():
        return False
    return verdicts.compare(a, b, paired=False)["verdict"] in ("higher", "lower")


def is_about_learning(results: Results) -> bool:
    """Says whether the primary contrast shows the speed of learning.

    The area under the score does so only between learners who start level and train equally long.
    """
    measures = world_of(results).measures
    a, b = (cell["recipe"] for cell in primary_cells(results))
    return (
        results["contrasts"][0]["metric"] == f"{measures.score}_auc"
        and not (measures.within_episode or a["policy"] or b["policy"])
        and a["steps"] == b["steps"]
        and not _start_apart(results)
    )


def headline(results: Results) -> str:
    """Returns the verdict as one sentence, without the name of a metric."""
    row, sentence = results["contrasts"][0], _verdict(results)
    if row.get("settled") is False and row["verdict"] != INACTIVE:
        if row["withheld"] == UNSETTLED:
            words = quantities.of(world_of(results).measures, row["metric"]).words
            sentence = (
                f"No verdict yet: the {words} differs by less than {row['margin']:g} between the "
                f"{row['a']} arm and the {row['b']} arm."
            )
        return f"{sentence.removesuffix('.')}, {settling.clause(row)}."
    return sentence


def _verdict(results: Results) -> str:
    measures, row = world_of(results).measures, results["contrasts"][0]
    a, b, verdict = f"{row['a']} arm", f"{row['b']} arm", row["verdict"]
    words = quantities.of(measures, row["metric"]).words
    if verdict == INACTIVE:
        return f"No verdict: {_inactive(row)}."
    if row["withheld"] and (_missing(row) or not _lacks_seeds(row)):
        return f"No verdict on the {words} in the {a} and the {b}: {why_withheld(row)}."
    if is_about_learning(results) and verdict != "equivalent":
        if verdict == "inconclusive":
            return f"Inconclusive: this study cannot tell whether the {a} or the {b} learns faster."
        pace = "faster" if verdict == "higher" else "more slowly"
        return (
            f"The {a} learns {pace} than the {b}, in that its {words} is {verdict} on average "
            "over training."
        )
    if quantities.is_area(measures, row["metric"]):
        words += f", averaged over {'the run' if measures.within_episode else 'training'},"
    if verdict == "inconclusive":
        return (
            f"Inconclusive: this study cannot tell whether the {words} differs between the {a} "
            f"and the {b}."
        )
    if verdict == "equivalent":
        return (
            f"The {words} is equivalent in the {a} and the {b}: it differs by less than "
            f"{row['margin']:g}."
        )
    return f"The {words} is {verdict} in the {a} than in the {b}."


def seeds_needed(row: Mapping[str, Any]) -> str:
    """Returns the seeds an arm that would decide an inconclusive contrast, or else nothing."""
    is_withheld = row["withheld"] and not _lacks_seeds(row)
    if row["verdict"] != "inconclusive" or is_withheld or row["p"] is None:
        return ""
    if row["seeds_needed"] is None:
        return f"over {estimates.MOST_SEEDS:,}"
    return f"about {max(row['seeds_needed'], min(row['seeds_a'], row['seeds_b']) + 1)}"


def _means(results: Results) -> list[str]:
    """Both arms' means, unless a pair lost a run, so that they would not give the difference."""
    row, means = results["contrasts"][0], []
    for side in "ab":
        estimate = results["arms"][row[side]][row["metric"]]
        if 0 < sum(seed is not None for seed in estimate["seeds"]) == row[f"seeds_{side}"]:
            means.append(text.number(estimate["mean"]))
    if len(means) < 2:
        return []
    gap = text.number(row["difference"], signed=True)
    return [f"The means are {means[0]} and {means[1]}, a difference of {gap}."]


def _equivalence(row: Mapping[str, Any]) -> list[str]:
    if row.get("p_equivalent") is None or has_no_test(row):
        return []
    if row["withheld"] in (verdicts.MISSING_SEEDS, *FLAWS):
        return []
    shown = "show" if row["p_equivalent"] <= estimates.LEVEL else "do not show"
    found = [
        f"Two one-sided tests {shown} that it is within the margin of {row['margin']:g} "
        f"(p = {row['p_equivalent']:.2g})."
    ]
    if row["verdict"] == "equivalent" and row["p"] <= estimates.LEVEL:
        found.append("So the arms differ, but by too little to matter.")
    return found


def trend(row: Mapping[str, Any]) -> str:
    """Returns the verdict on a trend, with its slope."""
    what = f"{row['metric']} of {row['a']}" + (f" minus {row['b']}" if row["b"] else "")
    if row["verdict"] == INACTIVE:
        return f"Trend: no verdict on {what}, since {_inactive(row)}."
    if row["p"] is None:
        return f"The trend in {what} needs two or more seeds with a value at every point."
    found = f"{what} {row['verdict']} with {row['parameter']}."
    if row["verdict"] == "inconclusive":
        found = f"this study cannot tell whether {what} rises or falls with {row['parameter']}."
    if row["withheld"]:
        found = f"no verdict on {what}, since {why_withheld(row)}."
    elif row.get("settled") is False:
        found += " More training may change that."
    step = "doubling" if row["scale"] == "log" else "unit"
    typical, mean = (text.number(row[key], signed=True) for key in ("typical_slope", "slope"))
    return (
        f"Trend: {found} The typical slope is {typical} for each {step} "
        f"({_evidence(row, 'corrected p', row['p_corrected'])}) over "
        f"{text.counted(row['seeds'], 'seed')}, and the mean slope {mean}."
    ) + f" {FEW_PAIRS}" * fell_back(row)


def about_secondary(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    """Says how wide the secondary contrasts' intervals are, and why any has no verdict."""
    widths = dict.fromkeys(_percent(row) for row in rows if row["low"] is not None)
    found = ["Seeds are too few for intervals that are corrected for so many contrasts."]
    if widths:
        found = [f"The intervals are at {' or '.join(widths)}, the level of their corrected tests."]
    found += [FEW_PAIRS] * any(map(fell_back, rows))
    for row in rows:
        if (why := why_withheld(row)) and (widths or _missing(row) or not _lacks_seeds(row)):
            found.append(f"No verdict on {row['metric']} of {row['a']} minus {row['b']}: {why}.")
    if unsettled := sum(row.get("settled") is False for row in rows):
        which = f"{unsettled} of these {len(rows)}" if rows[1:] else "the secondary contrast"
        found.append(f"More training may still change {which}.")
    return found


def size(results: Results) -> str:
    """Returns the difference with its interval and seeds, and how far it can be trusted."""
    row, sentences = results["contrasts"][0], _means(results)
    seeds = f"{row['seeds_a']} and {row['seeds_b']} {'unpaired ' * (not row['same_seeds'])}seeds"
    if row["paired"]:
        seeds = text.counted(row["seeds_a"], "paired seed")
    if row["verdict"] == INACTIVE:
        advice = "It changed nothing for any player: check its rule and its settings."
        return " ".join([*sentences, advice])
    if row["p"] is None:
        needs = f"A test needs a value from two or more seeds in each arm, and it has {seeds}."
        return " ".join([*sentences, needs])
    sentences.append(
        f"The typical difference is {text.number(row['typical_difference'], signed=True)} "
        f"({_evidence(row, 'p', row['p'])}) over {seeds}."
    )
    sentences += [FEW_PAIRS] * fell_back(row)
    if missing := _missing(row):
        holds = ", and the verdict holds even if they go against it" * (
            row["verdict"] != "inconclusive"
        )
        sentences.append(f"That leaves out {missing} without a value{holds}.")
    sentences += _equivalence(row)
    if seeds_needed(row):
        sentences.append("That does not show that the arms are equal.")
        sentences.append(
            f"A difference of this size would take {seeds_needed(row)} seeds an arm to show."
        )
    return " ".join(sentences)


def stability(results: Results) -> str:
    """Says whether the primary contrast has settled, and which arms have two outcomes."""
    own = settling.sentences(results["contrasts"][0], results.get("pilots"))
    return " ".join(filter(None, [own, *settling.two_outcomes(results)]))
