"""In plain words: whether a contrast has settled, and which arms have two outcomes."""

from collections.abc import Mapping
from typing import Any

from normpot.core import text
from normpot.studies.results.stored import CONDUCT, EFFECT, Results
from normpot.studies.statistics.changes import CHANGING, WITHIN

Row = Mapping[str, Any]
_MOST_NAMED = 3


def frames(count: int) -> str:
    """Writes a budget, as in "250,000 frames" or "1 million frames"."""
    if count >= 10**6 and count % 10**4 == 0:
        return f"{count / 10**6:,g} million frames"
    return text.counted(count, "frame")


def open_changes(row: Row) -> list[Row]:
    """Returns the changes that are not shown to be within their margins, the clearest first."""

    def rank(one: Row) -> tuple[bool, bool, float]:
        size = abs(one["change"] or 0) / (one["margin"] or 1)
        return one["status"] != CHANGING, one["kind"] == CONDUCT, -size

    return sorted((one for one in row.get("changes", ()) if one["status"] != WITHIN), key=rank)


def is_changing(row: Row) -> bool:
    """Returns whether a change is shown, as opposed to not being ruled out."""
    return any(one["status"] == CHANGING for one in row.get("changes", ()))


def state(row: Row) -> str:
    """Returns a word or two for a table."""
    if row.get("settled") is None:
        return "–"
    return "yes" if row["settled"] else "still changing" if is_changing(row) else "not shown"


def clause(row: Row) -> str:
    """Returns what must follow every statement of an unsettled result."""
    still = "still changing" if is_changing(row) else "perhaps still changing"
    return f"after {frames(row['steps'])}, and {still}"


def name_of(change: Row) -> str:
    """Names the quantity of one of a contrast's `changes`."""
    if change["kind"] == EFFECT:
        return "the difference between the arms"
    return f"{change['metric']} in {change['arm']}"


def _listed(changes: list[Row], with_values: bool) -> str:
    def one(change: Row) -> str:
        before, after = (text.number(change[key]) for key in ("before", "after"))
        return name_of(change) + f" went from {before} to {after}" * with_values

    named = list(map(one, changes[:_MOST_NAMED]))
    if more := len(changes[_MOST_NAMED:]):
        named.append(f"{more} more" + " measures changed too" * with_values)
    return text.listed(named)


def sentences(row: Row, pilots: Row | None = None) -> str:
    """Says what the runs at a quarter of the budget show about a contrast."""
    if row.get("settled") is None:
        return ""
    since = f"from {frames(row['steps'] // 4)} to {frames(row['steps'])}"
    if len({one["steps"] for one in row["changes"]}) > 1:
        since = "from a quarter of each arm's budget to the whole"
    if row["settled"]:
        return (
            f"It has settled: {since}, the arms' levels, their difference and the players' conduct "
            "all stayed within their margins."
        )
    # Pilots that have settled would stop at the same budget again.
    advice = "Raise steps" if pilots and pilots["settled"] else "Set max_steps above that budget"
    if is_changing(row):
        changing = [one for one in open_changes(row) if one["status"] == CHANGING]
        found = f"It has not settled: {since}, in the median of the seeds that ran both, "
        found += f"{_listed(changing, True)}."
        return f"{found} More training may change the verdict. {advice}."
    if "not_checked" in row:
        return f"Nothing shows that it has settled, since {row['not_checked']}."
    return (
        f"It is not shown to have settled: {since}, a change cannot be ruled out in "
        f"{_listed(open_changes(row), False)}. {advice}, or add seeds."
    )


def two_outcomes(results: Results) -> list[str]:
    """Returns a sentence for each arm whose seeds end in two groups."""
    found = []
    for row in results.get("two_outcomes", ()):
        lower, higher = text.number(row["lower"]), text.number(row["higher"])
        which = f"the better one, the {row['better']}" if row["better"] else "the higher one"
        found.append(
            f"The seeds of {row['arm']} fall into two groups, with {row['metric']} near {lower} or "
            f"near {higher}, so their mean describes none of them. {row['reached']} of "
            f"{row['seeds']} reached {which}: {row['share']:.0%}, with a 95% interval of "
            f"{row['low']:.0%} to {row['high']:.0%}."
        )
    return found
