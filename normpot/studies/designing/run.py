"""Runs a design's steps in turn, and says what it has found."""

import dataclasses
import html
import math
import pathlib
import statistics
import sys
from collections.abc import Sequence
from typing import Any

from normpot.core import files, text
from normpot.core.errors import InputError
from normpot.core.institution import Institution
from normpot.core.measures import COUNTING_TRANSFERS
from normpot.core.world import MAXIMIZE
from normpot.studies import evolution, plan, runner, trials
from normpot.studies.audit.run import Audit, Film
from normpot.studies.design import ranges
from normpot.studies.designing import simplifying
from normpot.studies.designing.brief import CONSTANT, DESIGNED, NONE, Brief
from normpot.studies.loaded import AuditResults, StudyResults
from normpot.studies.reporting import answer, wording
from normpot.studies.reporting import audit as audit_in_words
from normpot.studies.results import comparisons
from normpot.studies.review import cautions
from normpot.studies.running.folder import TUNING, StudyFolder
from normpot.studies.study import Study
from normpot.studies.trials import Settings

SEARCH, CONFIRMATION, MANIFEST, RULE = "search", "confirmation", "design.json", "study.toml"
_SEEDS_TO_SIMPLIFY = 3
_UNMINTED = "collective_return"


@dataclasses.dataclass(frozen=True)
class Design:
    """What `normpot.design` has found.

    Attributes:
      institution: the one that was designed. It is None if nothing helps.
      text: the rule in words, or that nothing helps.
      study: the confirmation on fresh seeds, as from `run_study`; None if no rule got that far.
      search: what the search tried, as an arm's entry under `tuning`.
      institutions: the designed one with those that it was confirmed beside, such as the tax that a
        planner sets. They go into `institutions=`. It is empty if nothing helps.
    """

    institution: Institution | None
    text: str
    study: StudyResults | None = dataclasses.field(default=None, repr=False)
    search: dict[str, Any] = dataclasses.field(default_factory=dict, repr=False)
    institutions: tuple[Institution, ...] = dataclasses.field(default=(), repr=False)

    @property
    def audit(self) -> AuditResults | None:
        """What a deviator gains under the rule, as from `normpot.audit`; None without a rule."""
        return self.study.audit if self.study and self.institution else None

    def summary(self) -> str:
        """Returns the text that `normpot design` prints."""
        parts = [self.study.summary()] if self.study else []
        parts.append(wording.paragraphs(self.text.splitlines()))
        if audit := self.audit:
            parts.append(wording.paragraphs(audit_in_words.on_deviators(audit)))
        return "\n\n".join(parts)

    def _repr_html_(self) -> str:
        """In Jupyter it shows its confirmation, which states the rule, or that nothing helps."""
        words = "" if self.institution else f"<p>{html.escape(self.text)}</p>"
        return words + (self.study._repr_html_() if self.study else "")


def describe(brief: Brief, out: pathlib.Path | None, workers: int | None) -> str:
    """Says what a design would run, and roughly how long that would take."""
    later = (
        "The rule is then simplified on other seeds, and a deviator trains under it. That takes "
        "about half as long again."
    )
    return f"{plan.describe(brief.search(), out and out / SEARCH, workers)}\n{later}"


def _check_folder(out: pathlib.Path) -> None:
    if out.is_dir() and not (out / SEARCH).is_dir() and any(out.glob("[!.]*")):
        raise InputError(f"{out} holds other files; choose a new or empty folder")


def _seeds_to_simplify(study: Study) -> range:
    """They follow all of the search's, and must not be those of the confirmation."""
    assert study.tuning
    first = study.tuning.seeds.stop + study.tuning.generations
    seeds, fresh = range(first, first + _SEEDS_TO_SIMPLIFY), study.cells[DESIGNED].seeds
    if study.tuning.seeds.start < fresh.stop and fresh.start < seeds.stop:
        raise InputError("the search's seeds are also the confirmation's; move tune.first_seed")
    return seeds


def _simplified(
    study: Study, metric: str, direction: str, workers: runner.Runner, folder: StudyFolder
) -> Settings | None:
    """Simplifies the best settings for the sake of this metric, within their ranges."""
    written, tuning = study.as_written, study.tuning
    assert written and tuning
    own = tuning._replace(seeds=_seeds_to_simplify(study), goals={metric: direction})
    sign = 1 if direction == MAXIMIZE else -1

    def scores(arm: str, some: Sequence[Settings]) -> list[list[float]]:
        each = trials.scored(written, own, arm, some, workers.within(folder, None, TUNING))
        rows = (one.get("by_seed", {}).get(metric, [None]) for one in each)
        return [[-math.inf if one is None else sign * one for one in row] for row in rows]

    def score(some: Sequence[Settings]) -> list[list[float]]:
        allowed = [one for one in some if ranges.holds(tuning.spaces[DESIGNED], one)]
        print(f"Simplifying: {text.counted(len(allowed), 'variant')}", file=sys.stderr)
        rows = iter(scores(DESIGNED, allowed))
        return [next(rows) if one in allowed else [-math.inf] for one in some]

    without = statistics.fmean(scores(NONE, [{}])[0])
    return simplifying.simplified(study.tuned[DESIGNED]["best"], score, without)


def _helps(results: dict[str, Any], direction: str) -> bool:
    """Returns whether the confirmation shows a gain, and one that is not negligible."""
    row = results["contrasts"][0]
    if row["verdict"] != ("higher" if direction == MAXIMIZE else "lower"):
        return False
    level = results["arms"][NONE][row["metric"]]["mean"]
    return bool(abs(row["typical_difference"]) > simplifying.NEGLIGIBLE * abs(level))


def _only_mints(results: dict[str, Any]) -> bool:
    """Returns whether the objective counts money that the rule mints, and nothing else gained."""
    row = results["contrasts"][0]
    with_it, without = (results["arms"][arm]["minted"]["mean"] or 0 for arm in (DESIGNED, NONE))
    if row["metric"] not in COUNTING_TRANSFERS or with_it <= without:
        return False
    of_the_world = {key: row[key] for key in ("a", "b", "same_seeds")} | {"metric": _UNMINTED}
    tested = comparisons.contrasts(results, [of_the_world])
    return not _helps(results | {"contrasts": tested}, MAXIMIZE)


def _nothing_helps(brief: Brief, study: Study, why: str) -> str:
    agent = study.cells[DESIGNED].experiment.agent
    return (
        f"Nothing helps: the search found no {brief.institution} that improves {brief.objective} "
        f"for {agent} after {study.cells[DESIGNED].experiment.steps:,} frames. {why}"
    )


def _audited(
    folder: pathlib.Path, resources: runner.Resources, film: Film | None
) -> dict[str, Any]:
    audit = Audit.of(folder, ["deviation"])
    own = {part: check for part, check in audit.parts.items() if DESIGNED in part}
    return dataclasses.replace(audit, parts=own).run(resources, film)


def run(
    brief: Brief, out: pathlib.Path, resources: runner.Resources, film: Film | None = None
) -> Design:
    """Runs or resumes a design in the folder `out`. `film` records the deviator that gains most."""
    study, folder = brief.search(), StudyFolder(out / SEARCH)
    direction, engine = brief.direction(study), study.cells[NONE].experiment.engine
    planned = brief.confirmation({}, engine)  # A refusal comes before the search.
    if problem := cautions.too_few_seeds(planned, planned.primary, family=1):
        raise InputError(f"no rule could be confirmed. {problem}")
    _seeds_to_simplify(study)
    runner.check_registered(study)
    _check_folder(out)
    folder.check(study)
    runner.smoke_test(runner.pending(study, None))
    assert study.tuning
    if study.tuning.evolves(DESIGNED) and not folder.resumed(study).tuned:
        evolution.numbers(study, DESIGNED)
    with runner.started(study, folder, resources) as workers:
        folder.claim(study, will_run=True)
        study = runner.with_choices(study, workers, folder, None)
        settings, results = _simplified(study, brief.objective, direction, workers, folder), None
        if settings:
            confirming = brief.confirmation(settings, engine)
            results = runner.run_on(confirming, out / CONFIRMATION, resources, shared=workers.pool)
    search = study.tuned[DESIGNED]
    if not results:
        found = Design(
            None, _nothing_helps(brief, study, "Its best gained nothing on other seeds.")
        )
    elif results["failures"]:
        first = "{arm}, seed {seed}, failed: {error}".format(**results["failures"][0])
        raise InputError(f"{first}; the same command tries it again")
    elif not _helps(results, direction):
        why = f"Its best was not confirmed on fresh seeds. {answer.headline(results)}"
        found = Design(None, _nothing_helps(brief, study, why), StudyResults(out / CONFIRMATION))
    elif _only_mints(results):
        why = f"Its best only mints money; to leave that out, make {_UNMINTED} the objective."
        found = Design(None, _nothing_helps(brief, study, why), StudyResults(out / CONFIRMATION))
    else:
        in_force = confirming.cells[DESIGNED].experiment.config.governance
        rule = in_force.labelled[brief.label]
        files.write_atomically(out / RULE, confirming.text)
        words = rule.in_words(brief.label)
        verdicts = {row["b"]: row["verdict"] for row in results["contrasts"]}
        if verdicts.get(CONSTANT, verdicts[NONE]) != verdicts[NONE]:
            words.append("It is not shown to do better than the best constant setting.")
        confirmed = StudyFolder(out / CONFIRMATION)
        confirmed.write("study.json", confirmed.read("study.json") | {"designed_rule": words})
        _audited(confirmed.path, resources, film)  # It writes the report again.
        found = Design(rule, "\n".join(words), StudyResults(confirmed.path))
        found = dataclasses.replace(found, institutions=in_force.institutions)
    if not found.institution:  # Fewer seeds may have confirmed one.
        (out / RULE).unlink(missing_ok=True)
    stored = {"text": found.text, "settings": settings if found.institution else None}
    StudyFolder(out).write(MANIFEST, stored | {"objective": brief.objective, "search": search})
    return dataclasses.replace(found, search=search)
