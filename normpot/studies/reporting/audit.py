"""An audit in plain words and one table, for the terminal and the report."""

import textwrap
from collections.abc import Callable, Mapping
from typing import Any

from normpot.core import older_formats, text
from normpot.studies.reporting import answer, settling, wording
from normpot.studies.results.stored import UNSETTLED, VARIATIONS, Results, is_clear
from normpot.studies.statistics import verdicts

Audit = Mapping[str, Any]
Row = Mapping[str, Any]
MOST_FACTS = 12
_EARLIER_TEST = (
    "Some of these outcomes come from an earlier test, which errs too often, most of all on fewer "
    "than 9 seeds. Take them as estimates, or run the audit again."
)
_OF_OUTCOMES = {
    "holds": "It holds {}.",
    "weakens": "It weakens {}.",
    "fails": "It fails {}.",
    "unsettled": "It is too early to tell {}, since those learners may still be changing.",
    "inconclusive": "The audit cannot tell whether it holds {}.",
}
_OF_WITHDRAWAL = {
    "holds": "The effect lasts {}.",
    "weakens": "A part of the effect lasts {}.",
    "fails": "The effect does not last {}.",
    "unsettled": "It is too early to tell whether the effect lasts {}, since the learners may "
    "still be changing.",
    "inconclusive": "The audit cannot tell whether an effect lasts {}.",
}
_OF_INCENTIVES = {
    "fear and greed": "a player gains by defecting, both among cooperators (greed) and among "
    "defectors (fear)",
    "greed": "a player gains by defecting among cooperators (greed)",
    "fear": "a player gains by defecting among defectors (fear)",
    "neither": "no gain from defecting is shown, so there is neither greed nor fear",
}


def _signed(row: Row, centre: str = "difference") -> str:
    return text.interval(row, centre)


def clear_facts(entry: Row) -> list[Row]:
    """Returns the facts in which the deviator differs from a member in most seeds."""
    return [row for row in entry["conduct"] if is_clear(row)]


def kind_of_gain(entry: Row) -> str:
    """Tells skill from harm, by the rank tests of the deviator's, the others' and the total."""
    gain = "gains" if entry["verdict"] == "higher" else "no gain shown"
    if gain != "gains" and entry.get("settled") is False and not entry.get("withheld"):
        gain = UNSETTLED
    if entry["group"]["verdict"] == "lower":
        return f"{gain}; group loses"
    return f"{gain}; others lose" if entry["others"]["verdict"] == "lower" else gain


def _on_deviation(arm: str, entry: Row) -> str:
    if entry.get("withheld") == verdicts.TOO_FEW_SEEDS:
        return f"In {arm}, seeds are too few to tell whether a deviator gains."
    harm = ""
    if entry["group"]["verdict"] == "lower":
        harm = f"the whole group loses {text.number(-entry['group']['difference'])}"
    elif entry["others"]["verdict"] == "lower":
        harm = f"the others lose {text.number(-entry['others']['difference'])}"
    if entry["verdict"] != "higher":
        found = f"In {arm}, no gain is shown for a deviator"
        found += " so far, which may still be learning" * (entry.get("settled") is False)
        return f"{found}, but by its attempt {harm}." if harm else f"{found}."
    gain = text.number(entry["gain"])
    if entry["member"] > 0:
        gain += f" ({entry['gain'] / entry['member']:.0%})"
    harm = harm or "no loss to the others is shown, so that may be skill"
    return f"In {arm}, a deviator gains {gain}, and {harm}."


def _is_too_early(audit: Audit, entry: Row) -> bool:
    """Returns whether a Schelling check found nothing, among learners who have not settled."""
    found_nothing = entry["incentive"] in ("neither", "no dilemma shown")
    return found_nothing and audit["contrast"].get("settled") is False


def _on_schelling(audit: Audit, arm: str, entry: Row) -> str:
    if entry["incentive"] == "inconclusive":
        return f"Seeds are too few to tell who gains by switching under {arm}."
    if _is_too_early(audit, entry):
        return f"Under {arm}, no dilemma is shown so far, but the learners may still be changing."
    if entry["incentive"] not in _OF_INCENTIVES:
        return f"Under {arm}, neither arm's group is shown to be better off, so no dilemma is."
    better = audit["contrast"][entry["cooperators"]]
    incentive = _OF_INCENTIVES[entry["incentive"]]
    return f"Under {arm}, with {better}'s players as the cooperators, {incentive}."


def _on_the_test(audit: Audit) -> list[str]:
    """Says if the unpaired test stood in for the paired one, or if an earlier test was used."""
    contrasts = [one["contrast"] for one in audit["checks"].values() if "contrast" in one]
    gains = [*audit["deviation"].values(), *(one["greed"] for one in audit["schelling"].values())]
    if older_formats.audit_has_an_earlier_test(contrasts, gains):
        return [_EARLIER_TEST]
    rows = *contrasts, *({"same_seeds": True, **one} for one in gains)
    return [answer.FEW_PAIRS] * any(map(answer.fell_back, rows))


def sentences(results: Results, audit: Audit) -> list[str]:
    """Returns what was audited and what was found, in up to four paragraphs."""
    return findings(audit, f"The study's verdict: {answer.headline(results)}")


def findings(audit: Audit, *opening: str) -> list[str]:
    """Returns what was found, in up to four paragraphs. The first starts with the `opening`."""
    made = {name: one for name, one in audit["checks"].items() if "contrast" in one}
    first = list(opening)
    for outcome, sentence in _OF_OUTCOMES.items():
        changes = [
            made[name]["change"]
            for name in VARIATIONS
            if name in made and name != "withdrawal" and made[name]["outcome"] == outcome
        ]
        last = "or" if outcome == "inconclusive" else "and"
        first += [sentence.format(text.listed(changes, last))] if changes else []
    if last_one := made.get("withdrawal"):
        first.append(_OF_WITHDRAWAL[last_one["outcome"]].format(last_one["change"]))
    paragraphs = (
        first,
        [_on_deviation(*item) for item in audit["deviation"].items()],
        [_on_schelling(audit, *item) for item in audit["schelling"].items()],
        _on_the_test(audit),
    )
    return [" ".join(one) for one in paragraphs if one]


def _trained(entry: Row) -> str:
    """Says for how long a check trained, if its pilots chose that."""
    return f", for {settling.frames(entry['pilots']['steps'])}" if "pilots" in entry else ""


def table(
    audit: Audit, name_of: Callable[[str], str] = str, label_of: Callable[[str], str] = str
) -> list[list[str]]:
    """Returns a heading, and a row for each check: its name, outcome, estimate and reason.

    `name_of` and `label_of` give the words for an arm and for a metric.
    """
    study = audit["contrast"]
    rows = [["check", "outcome", "estimate [95%]", "what that means"]]
    about = f"{label_of(study['metric'])}: {name_of(study['a'])} minus {name_of(study['b'])}"
    about += f", {settling.clause(study)}" if study.get("settled") is False else ""
    rows.append(["the study", study["verdict"], _signed(study, "typical_difference"), about])
    for name, one in (
        (name, audit["checks"][name]) for name in VARIATIONS if name in audit["checks"]
    ):
        if "contrast" in one:
            estimate = _signed(one["contrast"], "typical_difference")
            rows.append(
                [name, one["outcome"], estimate, f"{one['change']}{_trained(one)}: {one['why']}"]
            )
        else:
            rows.append([name, one["outcome"], "–", one["why"]])
    for arm, one in audit["deviation"].items():
        about = (
            f"gain in net return over a member's {text.number(one['member'])}; the group's changes "
            f"by {_signed(one['group'])}"
        )
        about += _trained(one)
        rows.append(
            [f"deviation in {name_of(arm)}", kind_of_gain(one), _signed(one, "gain"), about]
        )
    for arm, one in audit["schelling"].items():
        about = (
            "gain in net return from defecting among cooperators; among defectors it is "
            f"{_signed(one['fear'])}"
        )
        outcome = one["incentive"].replace("neither", "no greed or fear")
        outcome = UNSETTLED if _is_too_early(audit, one) else outcome
        rows.append([f"schelling in {name_of(arm)}", outcome, _signed(one["greed"]), about])
    for name, reasons in audit["not_made"].items():
        rows += [[f"{name} in {name_of(arm)}", "–", "–", why] for arm, why in reasons.items()]
    return rows


def _on_conduct(audit: Audit) -> list[str]:
    return [
        f"In {arm}, the deviator differs from a member most in "
        + ", ".join(
            f"{row['fact']} ({text.number(row['deviator'])} against {text.number(row['member'])})"
            for row in clear_facts(one)[:6]
        )
        + "."
        for arm, one in audit["deviation"].items()
        if kind_of_gain(one) not in ("no gain shown", UNSETTLED) and clear_facts(one)
    ]


def on_deviators(audit: Audit) -> list[str]:
    """Returns what each arm's deviator gains and does, or why none was trained."""
    lacking = audit["not_made"].get("deviation", {}).items()
    found = [f"No deviator was trained in {arm}: {why}." for arm, why in lacking]
    return [
        *found,
        *(_on_deviation(*one) for one in audit["deviation"].items()),
        *_on_conduct(audit),
    ]


def summary(results: Results, audit: Audit) -> str:
    """Returns the text for the terminal."""
    rows = table(audit)
    indent = len(text.table([row[:-1] + ["."] for row in rows], left=4).splitlines()[0]) - 1
    folded = []
    for *cells, about in rows:
        first, *more = textwrap.wrap(about, max(wording.WIDTH - indent, 30))
        folded += [[*cells, first], *([*[""] * len(cells), line] for line in more)]
    prose = wording.paragraphs([*sentences(results, audit), *_on_conduct(audit)])
    return f"{text.table(folded, left=4)}\n\n{prose}"
