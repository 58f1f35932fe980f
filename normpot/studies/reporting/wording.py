"""A study's results in plain words, for the terminal and the report."""

import textwrap
from collections.abc import Iterable, Mapping
from typing import Any

from normpot.core import text
from normpot.studies.reporting import answer, conditions, settling
from normpot.studies.results.stored import LEARNERS_FAILED, Results, completed
from normpot.studies.results.world_description import world_of

WIDTH = 100
ENGINES = {"lua": "Melting Pot (Lua)", "jax": "JAX"}


def online_cells(results: Results, names: Iterable[str] = ()) -> list[Mapping[str, Any]]:
    """Returns the cells whose learners are scored on the episodes that they learn in."""
    online = world_of(results).online_agents
    cells = [results["cells"][name] for name in names or results["main_arms"]]
    learning = [cell for cell in cells if not cell["recipe"]["policy"]]
    return [cell for cell in learning if cell["recipe"]["agent"] in online]


def curve_source(results: Results) -> str:
    if world_of(results).measures.within_episode:
        return "as an episode goes on"
    if not (online := online_cells(results)):
        return "on held-out episodes"
    agents = ", ".join(dict.fromkeys(cell["recipe"]["agent"] for cell in online))
    return f"on the training episodes since the point before ({agents}) or on held-out ones"


def unit(results: Results) -> str:
    """Names what the statistics count. Scripts and checkpoints have no training to seed."""
    trains = any(not cell["recipe"]["policy"] for cell in results["cells"].values())
    return "training seed" if trains else "seed"


def engines(results: Results, names: Iterable[str] = ()) -> str:
    """Says where the numbers of the cells named come from; the default is the main arms."""
    names = list(names) or results["main_arms"]
    cells = [results["cells"][name] for name in names]
    trained = [cell for cell in cells if not cell["recipe"]["policy"]]
    followed = {cell["recipe"]["engine"] for cell in trained}
    evaluated = {cell["evaluation_engine"] for cell in cells}

    def listed(names: set[str]) -> str:
        return " and ".join(ENGINES[name] for name in sorted(names))

    sentences = f"Evaluated on {listed(evaluated)}"
    if trained:
        sentences = f"Trained on {listed(followed)}. {sentences}"
    if trained and followed != evaluated:
        sentences += f"; curves and learning speed on {listed(followed)}"
    if online := online_cells(results, names):
        agents = ", ".join(dict.fromkeys(cell["recipe"]["agent"] for cell in online))
        sentences += f". Scored on the last episodes of their training: {agents}"
    if saved := [name for name in names if "checkpoint" in results["cells"][name]["recipe"]]:
        sentences += f". Checkpoints, trained beforehand and elsewhere: {', '.join(saved)}"
    if tried := [name for name in names if "evaluate" in results["cells"][name]]:
        sentences += f". Changed for evaluation alone, and not retrained: {', '.join(tried)}"
    return f"{sentences}."


def cautions(results: Results, manifest: Mapping[str, Any]) -> list[str]:
    found = list(results["cautions"])
    if results["failures"]:
        found.append(
            f"{len(results['failures'])} run(s) failed and are left out of the estimates. "
            "Run the study again to retry them."
        )
    if manifest["extended"]:
        found.append(
            "Seeds were added after results had been written. If those results prompted it, "
            "the p-values are too small; confirm on fresh seeds with first_seed."
        )
    if manifest.get("ladder_changed"):
        found.append(
            "max_steps or pilot_seeds was changed after results had been written. If those results "
            "prompted it, confirm on fresh seeds with first_seed."
        )
    if len(manifest["versions"]) > 1:
        found.append("Its runs come from different versions or devices; study.json lists them.")
    return found


def headline_metrics(results: Results) -> tuple[str, ...]:
    """Returns those that the world puts in tables, with its score if it leaves that out."""
    measures = world_of(results).measures
    headline = measures.layout.headline
    return headline if measures.score in headline else (measures.score, *headline)


def marked(results: Results, name: str) -> str:
    """Returns an arm's name for a table."""
    return f"{name} (learners failed)" if LEARNERS_FAILED in results["cells"][name] else name


def seeds_behind(entry: Mapping[str, Any]) -> str:
    """Returns the seeds that an arm's mean rests on, as "20" or as "11 of 20"."""
    count, missing = entry["count"], entry["missing"]
    return f"{count} of {count + missing}" if missing else str(count)


def _mean_beside(entry: Mapping[str, Any], first: Mapping[str, Any]) -> str:
    """Returns a mean for the table, with its own seeds unless both it and `first` have them all."""
    is_partial = entry["count"] and (entry["missing"] or first["missing"])
    return text.number(entry["mean"]) + (f" ({seeds_behind(entry)} seeds)" if is_partial else "")


def _table_of_arms(results: Results) -> str:
    primary = results["contrasts"][0]["metric"]
    metrics = list(dict.fromkeys([primary, *headline_metrics(results)]))
    rows = [["arm", "seeds", f"{primary} [95%]", *metrics[1:]]]
    for name in results["main_arms"]:
        first, *others = (results["arms"][name][metric] for metric in metrics)
        means = [_mean_beside(one, first) for one in others]
        rows.append([marked(results, name), seeds_behind(first), text.interval(first), *means])
    return text.folded_table(rows, WIDTH)


def paragraphs(lines: Iterable[str]) -> str:
    return "\n".join(textwrap.fill(line, WIDTH, break_on_hyphens=False) for line in lines)


def summary(results: Results, manifest: Mapping[str, Any]) -> str:
    """Returns the text for the terminal: the tables, and then the verdict with any warnings."""
    results = completed(results)
    secondary = results["contrasts"][1:]
    # Nobody should read the numbers of an unsettled result before knowing that it is one.
    first = [answer.headline(results)] * (results["contrasts"][0].get("settled") is False)
    about = paragraphs([*first, engines(results), *results["notes"]])
    parts = [f"{results['title']}\n{about}", _table_of_arms(results)]
    if secondary:
        rows = [["secondary contrast", "metric", "typical difference", "verdict", "settled"]]
        for row in secondary:
            difference = text.interval(row, "typical_difference")
            verdict = row["verdict"]
            verdict += f" (margin {row['margin']:g})" if "margin" in row else ""
            rows.append(
                [
                    f"{row['a']} - {row['b']}",
                    row["metric"],
                    difference,
                    verdict,
                    settling.state(row),
                ]
            )
        parts += [text.table(rows, left=2), paragraphs(answer.about_secondary(secondary))]
    if results["trends"]:
        parts.append(paragraphs(map(answer.trend, results["trends"])))
    prose = [
        f"Verdict: {answer.headline(results)}",
        answer.size(results),
        *filter(None, [answer.stability(results)]),
        conditions.sentences(results, manifest["defaults"]),
        *(f"Warning: {caution}" for caution in cautions(results, manifest)),
    ]
    return "\n\n".join([*parts, paragraphs(prose)])
