"""Plans an audit's checks, runs what they lack, and writes `audit.json`."""

import dataclasses
import functools
import pathlib
from collections.abc import Callable, Collection
from fractions import Fraction
from typing import Any, Self

from normpot.core import files, text
from normpot.core.errors import InputError, unknown
from normpot.studies import ladder, plan, runner
from normpot.studies.audit import deviation, schelling, variations
from normpot.studies.audit.arms import Check, Records
from normpot.studies.design.settings import Cell
from normpot.studies.reporting import report
from normpot.studies.results import activity
from normpot.studies.results.runs import finished
from normpot.studies.results.stored import (
    AUDIT_FILE,
    CHECKS,
    FOR_EACH_ARM,
    RARE_IN_TRAINING,
    VARIATIONS,
)
from normpot.studies.running import definitions, schedule
from normpot.studies.running.folder import AUDIT, StudyFolder
from normpot.studies.running.manifests import versions
from normpot.studies.running.records import Failures, failed_runs
from normpot.studies.running.tasks import EvaluateTask, TrainTask
from normpot.studies.study import Study

Film = Callable[[pathlib.Path, int, pathlib.Path], None]  # Takes a checkpoint, a seed and a target.
Part = tuple[str, str]  # A check's name, and its arm if it is made for each.


def _finished_study(folder: StudyFolder) -> tuple[Study, dict[str, Any]]:
    if "studies" in folder.read("results.json"):
        raise InputError(f"{folder.path} holds several studies; give the folder of one")
    with folder.blaming_damage():
        results, study = report.read(folder)[0], folder.study()
    if folder.only_opens(study):
        raise InputError(
            f"an earlier release made the runs in {folder.path}, and this one would make them "
            "differently; run its study.toml into another folder, and audit that"
        )
    pair = [study.cells[arm] for arm in study.primary[:2]]
    if results["failures"] or not all(
        folder.has_policy(task.runs[0]) for task in schedule.lacking(pair, folder)
    ):
        raise InputError(f"{folder.path} lacks some of its runs; run the study again first")
    return study, results


@dataclasses.dataclass(frozen=True)
class Audit:
    folder: StudyFolder
    study: Study
    results: dict[str, Any]  # The study's.
    parts: dict[Part, Check | str]  # The text says why a check does not apply.
    pilots: dict[Part, dict[str, Any]] = dataclasses.field(default_factory=dict)  # What they found.

    @classmethod
    def of(
        cls,
        path: pathlib.Path,
        only: str | Collection[str] | None = None,
        seat: int | None = None,
        max_steps: int | None = None,
    ) -> Self:
        """Plans an audit.

        Args:
          path: the folder of a finished study.
          only: the checks to make, by name or with commas between them. The default is all.
          seat: the deviator's. By default it takes the next one on each seed.
          max_steps: up to which each check's budget may rise. The default is the study's.

        Returns:
          The audit, which has run nothing yet.
        """
        given = CHECKS if only is None else [only] if isinstance(only, str) else only
        if not (only := ",".join(map(str, given)).replace(",", " ").split()):
            raise InputError(f"--only takes one or more of {', '.join(CHECKS)}")
        for name in only:
            if name not in CHECKS:
                raise unknown("check", name, CHECKS)
        study, results = _finished_study(folder := StudyFolder(path))
        if max_steps:
            study = study.with_max_steps(max_steps)
        pair = study.primary[:2]
        for arm in pair if seat is not None else ():
            if seat not in (seats := study.cells[arm].config.focal_players):
                raise InputError(f"--seat must be one of {arm}'s focal seats, {list(seats)}")
        makers: dict[Part, Callable[[], Check]] = {
            (name, ""): functools.partial(getattr(variations, name), study, results["contrasts"][0])
            for name in VARIATIONS
        }
        for arm in pair:
            makers["deviation", arm] = functools.partial(deviation.check, study, arm, seat)
            makers["schelling", arm] = functools.partial(schelling.check, study, arm)
        parts: dict[Part, Check | str] = {}
        for part in sorted(
            (one for one in makers if one[0] in only), key=lambda p: CHECKS.index(p[0])
        ):
            try:
                parts[part] = makers[part]()
            except InputError as error:
                parts[part] = str(error)
        return cls(folder, study, results, parts)

    @property
    def cells(self) -> list[Cell]:
        checks = (one for one in self.parts.values() if isinstance(one, Check))
        return [cell for check in checks for cell in check.cells]

    def describe(self, workers: int | None) -> str:
        """Says what each check has yet to run, and roughly how long all that would take."""
        lacking = functools.partial(
            schedule.lacking, folder=self.folder.part(AUDIT), source=self.folder
        )
        rows, skipped = [["check", "runs to train", "to evaluate"]], []
        for part, check in self.parts.items():
            name = " in ".join(filter(None, part))
            if isinstance(check, str):
                skipped.append(f"{name} does not apply: {check}.")
                continue
            left = lacking(check.cells)
            training = sum(isinstance(task, TrainTask) for task in left)
            evaluated = {task.run for task in left if isinstance(task, EvaluateTask)}
            rows.append([name, f"{training:,}", f"{len(evaluated):,}"])
        title = "Audit of {metric}, {a} minus {b}".format(**self.study.primary._asdict())
        least, most = list[Cell](), list[Cell]()
        for check in (one for one in self.parts.values() if isinstance(one, Check)):
            if check.question and check.at and (rungs := ladder.rungs(check.question)):
                least += [*rungs[0].cells, *check.cells]
                most += [cell for rung in rungs for cell in rung.cells]
                most += check.at(rungs[-1].share).cells
            else:
                least += check.cells
                most += check.cells
        estimate = plan.estimates(lacking(least), lacking(most), workers)
        return "\n".join([title, "", text.table(rows), "", *skipped, estimate])

    def _at_settled_budgets(self, complete: ladder.Complete) -> Self:
        """Returns the audit with each check at the budget that its pilots find, if it may rise."""
        parts, pilots = dict(self.parts), {}
        for part, check in self.parts.items():
            if isinstance(check, str) or not (check.question and check.at):
                continue
            if found := ladder.climbed(check.question, complete):
                parts[part] = check.at(Fraction(found["steps"], check.question.steps))
                pilots[part] = found
        return dataclasses.replace(self, parts=parts, pilots=pilots)

    def _rare(self, check: Check, records: Records) -> list[str]:
        """Returns the institutions that the study's or a check's learners hardly trained under."""
        own = (self.results["cells"][arm] for arm in self.study.primary[:2])
        found = [label for cell in own for label in cell.get(RARE_IN_TRAINING, ())]
        for cell in check.cells:
            found += activity.rare_in_training(cell, finished(cell, records).values())
        return list(dict.fromkeys(found))

    def _worked_out(self, records: Records, failures: Failures) -> dict[str, Any]:
        """Checks that were made before, and not asked for now, stay."""
        found = report.audit_of(self.folder, self.results) or {}
        found = {key: found.get(key, {}) for key in ("checks", *FOR_EACH_ARM, "not_made")}
        found["failures"] = []
        for (name, arm), check in self.parts.items():
            entry, why = None, f"it does not apply, since {check}"
            if isinstance(check, Check):
                failed = failed_runs(check.cells, failures)
                found["failures"] += failed
                why = f"{text.counted(len(failed), 'run')} failed"
                if name in FOR_EACH_ARM and not failed and (rare := self._rare(check, records)):
                    why = f"its learners hardly met {' and '.join(rare)} in training"
                elif not failed:
                    entry = check.result(records)
                    if pilots := self.pilots.get((name, arm)):
                        entry["pilots"] = pilots
            if name in VARIATIONS:
                unmade = {"outcome": variations.INCONCLUSIVE, "why": why}
                found["checks"][name] = entry or unmade | {"applies": isinstance(check, Check)}
                continue
            for table in (found[name], found["not_made"].setdefault(name, {})):
                table.pop(arm, None)
            (found[name] if entry else found["not_made"][name])[arm] = entry or why
        engines = {self.study.cells[arm].experiment.engine for arm in self.study.primary[:2]}
        about = {"study": report.identity(self.results), "contrast": self.results["contrasts"][0]}
        return about | {"engines": sorted(engines), "versions": versions()} | found

    def _film(self, found: dict[str, Any], film: Film) -> None:
        """Films each arm's deviator that gained most."""
        for side, arm in zip("ab", self.study.primary[:2], strict=True):
            if (entry := found["deviation"].get(arm)) and ("deviation", arm) in self.parts:
                row = max(entry["by_seed"], key=lambda row: row["deviator"] - row["member"])
                run = pathlib.PurePosixPath(self.folder.part(AUDIT).runs, row["run"])
                if not (target := self.folder.path / run / "film.mp4").exists():
                    film(target.parent, row["seed"], target)
                copy = f"{AUDIT}/deviator-{side}.mp4"
                files.write_atomically(self.folder.path / copy, target.read_bytes())
                entry["film"] = {"file": copy, "seed": row["seed"], "seat": row["seat"]}

    def run(self, resources: runner.Resources, film: Film | None = None) -> dict[str, Any]:
        """Runs or resumes the checks, adds them to the report, and returns `audit.json`."""
        folder = self.folder
        with runner.started(self.study, folder, resources) as workers:
            complete = functools.partial(workers.complete, folder=folder.part(AUDIT), source=folder)
            audit = self._at_settled_budgets(complete)
            records, failures = complete(audit.cells)
            found = audit._worked_out(definitions.unmixed(self.study.world, records)[0], failures)
            workers.pool.close()
            if not found["failures"]:
                folder.drop_snapshots()
            folder.write(AUDIT_FILE, found)  # A film may yet fail.
            if film and resources.films:
                self._film(found, film)
                folder.write(AUDIT_FILE, found)
            report.build(folder)
        return folder.read(AUDIT_FILE)
