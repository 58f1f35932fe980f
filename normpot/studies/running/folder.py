"""A study's folder: what is in it, who may write to it, and whether it holds this study."""

import contextlib
import json
import pathlib
import shutil
from collections.abc import Iterator, Set
from typing import Any, NoReturn

from normpot.core import data_files, files, older_formats, plugins, registry
from normpot.core.errors import InputError, brief
from normpot.core.experiment import members_in
from normpot.studies.running import manifests, records, tasks
from normpot.studies.running.records import Finished, Record
from normpot.studies.study import Study, reopened
from normpot.training.run import Run

FORMAT_VERSION = 1
TUNING, AUDIT, BUDGETS = "tuning", "audit", "budgets"  # Its parts.
RESULTS_VERSION = 2  # In format 1, an interval was that of the difference of means.
_FINGERPRINT = "[0-9a-f]" * 16
_PARTS: dict[str, dict[str, type]] = {
    "study.json": {"design": dict, "seeds": dict, "extended": bool, "versions": list},
    "audit.json": {
        "study": str,
        **dict.fromkeys(("contrast", "checks", "deviation", "schelling", "not_made"), dict),
    },
    "run.json": {"curve": list, "evaluations": dict},
}


def _version_of(name: str) -> int:
    return RESULTS_VERSION if name == "results.json" else FORMAT_VERSION


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


class StudyFolder:
    """A study's folder, or the view of it that keeps runs in one of its parts.

    Args:
      path: the folder.
      runs: where in it runs are kept. A tuning, an audit and the pilots each keep theirs apart.
      shorter: the names of the runs that are kept with the pilots', and not in `runs`.
    """

    def __init__(self, path: pathlib.Path, runs: str = "runs", shorter: Set[str] = frozenset()):
        self.path, self.runs, self._shorter = path, runs, shorter
        self.scratch = path / "unfinished"

    def part(self, name: str) -> "StudyFolder":
        return StudyFolder(self.path, f"{name}/runs")

    def for_runs_of(self, study: Study) -> "StudyFolder":
        """Returns the view that keeps a study's shorter runs apart from its own."""
        shorter, own = (
            {run.name for run in tasks.runs_of(cells)}
            for cells in (study.shorter_cells, study.cells.values())
        )
        own |= {path.name for path in (self.path / self.runs).glob("*")}  # Of an earlier budget.
        return StudyFolder(self.path, self.runs, shorter - own)

    def _place_of(self, run: str) -> str:
        return f"{BUDGETS}/runs/{run}" if run in self._shorter else f"{self.runs}/{run}"

    def read(self, name: str) -> dict[str, Any]:
        path = self.path / name
        try:
            content = dict(json.loads(path.read_bytes(), parse_constant=_refuse_constant))
            newer = content["format_version"] > _version_of(name)
            for key, kind in {} if newer else _PARTS.get(path.name, {}).items():
                if not isinstance(content[key], kind):
                    raise TypeError(key)
        except OSError as error:
            raise InputError(
                f"cannot read {path} ({error.strerror}); give a folder that `normpot study` filled"
            ) from None
        except (ValueError, KeyError, TypeError, RecursionError):
            raise InputError(
                f"{path} is damaged; restore it, or delete it and run the study again"
            ) from None
        if newer:
            raise InputError(f"{path} was written by a newer normpot; upgrade to read it")
        return content

    @contextlib.contextmanager
    def blaming_damage(self) -> Iterator[None]:
        """Explains in one line the errors that come of using results of another shape."""
        try:
            yield
        except InputError:
            raise
        except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
            raise InputError(
                f"results.json or study.json in {self.path} is damaged ({brief(error)}); "
                "run the study again, which rebuilds its results without retraining"
            ) from error

    def write(self, name: str, content: dict[str, Any]) -> None:
        content = content | {"format_version": _version_of(name)}
        files.write_atomically(self.path / name, json.dumps(content, indent=1, allow_nan=False))

    def _has_files(self) -> bool:
        return self.path.is_dir() and any(entry.name[0] != "." for entry in self.path.iterdir())

    def _has_lost_its_manifest(self, study: Study) -> bool:
        """Says whether this study filled the folder, by what is left without `study.json`."""
        if study.tuning:  # Only its trials can tell which runs are its own.
            return (self.path / TUNING).is_dir()
        if study.budget.max_steps and (self.path / BUDGETS).is_dir():
            return True
        if runs := {path.name for path in self.path.glob(f"runs/{_FINGERPRINT}-seed*")}:
            return runs <= {run.name for run in tasks.runs_of(study.cells.values())}
        if (self.path / "results.json").exists():  # Every run failed.
            with contextlib.suppress(InputError):
                return self.read("results.json").get("main_arms") == list(study.arms)
        return [path.name for path in self.path.glob("[!.]*")] == [self.scratch.name]

    def check_plugins(self, manifest: dict[str, Any], required: bool = True) -> None:
        """Refuses other code than made the folder's runs and, if it is `required`, its absence."""
        plugins.load_installed()
        registry.refresh()
        for name, digest in manifest.get("plugins", {}).items():
            called = plugins.described(name)
            if name == plugins.MAIN:
                raise InputError(
                    f"an earlier release knew the parts in {self.path} by their whole script; "
                    "normpot.load_study opens it, but new runs need another folder"
                )
            if name not in plugins.LOADED:
                if required:
                    raise InputError(f"{self.path} needs {called}; {plugins.how_to_load(name)}")
            elif plugins.LOADED[name].digest != digest:
                called += ", or something that it uses," * plugins.is_in_script(name)
                raise InputError(
                    f"{self.path} holds runs from before {called} was edited; "
                    "undo the edit, or choose another folder"
                )
        if edited := data_files.edited(manifest.get("data", {})):
            raise InputError(
                f"{self.path} holds runs from before {edited[1]} was edited, which "
                f"{plugins.described(edited[0])} reads; undo the edit, or choose another folder"
            )

    def note_data(self, digests: data_files.Digests) -> None:
        """Records the data that plug-ins have read. It refuses what differs from earlier runs'."""
        manifest = self.read("study.json")
        held = manifest.setdefault("data", {})
        for plugin, own in digests.items():
            for path, digest in own.items():
                if held.setdefault(plugin, {}).setdefault(path, digest) != digest:
                    raise InputError(
                        f"{path}, which {plugins.described(plugin)} reads, was edited during the "
                        "study; undo the edit, or choose another folder"
                    )
        self.write("study.json", manifest)

    def only_opens(self, study: Study) -> bool:
        """Says whether an earlier release finished this very study, with runs that now differ.

        Its results can then be judged and reported again, but no run can be added to them.
        """
        if not all((self.path / name).exists() for name in ("study.json", "results.json")):
            return False
        manifest = self.read("study.json")
        given = {key: str(value) for key, value in study.overrides.items()}
        stored = manifests.overrides(manifest)
        if study.default_engine:
            given.setdefault("evaluation_engine", stored.get("evaluation_engine", ""))
        return (
            manifests.is_from_earlier_release(manifest)
            and (manifest.get("text"), stored) == (study.text, given)
            and manifests.difference(manifest["design"], manifests.design_of(study)) is not None
            and self._has_the_same_checkpoints(study)
        )

    def _has_the_same_checkpoints(self, study: Study) -> bool:
        """A file may have been replaced since. Only that of `policy` has its digest on record."""
        held = self.read("results.json").get("cells", {})
        return all(
            cell.experiment.describe().get("checkpoint")
            == held.get(name, {}).get("recipe", {}).get("checkpoint")
            and not any(
                one.checkpoint
                for one in (*cell.experiment.members, *members_in(cell.eval_overrides))
            )
            for name, cell in study.cells.items()
        )

    def check(self, study: Study) -> dict[str, Any]:
        """Returns the manifest, or {} for a new folder. Refuses one that holds anything else."""
        if not (self.path / "study.json").exists():
            if self._has_files() and not self._has_lost_its_manifest(study):
                raise InputError(f"{self.path} holds other files; choose a new or empty folder")
            return {}
        manifest = self.read("study.json")
        self.check_plugins(manifest)
        if (
            difference := manifests.difference(manifest["design"], manifests.design_of(study))
        ) and not self.only_opens(study):
            if manifests.is_from_earlier_release(manifest):
                difference += ", or an earlier release made its runs differently: see CHANGELOG.md"
            raise InputError(
                f"{self.path} holds a different study ({difference}); choose another folder"
            )
        for name, before in manifest["seeds"].items():
            if len(study.cells[name].seeds) < before:
                raise InputError(
                    f"{self.path} holds results from {before} seeds; "
                    "seeds can be added, not dropped"
                )
        return manifest

    def study(self) -> Study:
        """Returns the study that filled it. It refuses one whose files have since changed."""
        manifest = self.read("study.json")
        self.check_plugins(manifest)
        with self.blaming_damage():
            searches = [search for *_, search in manifest["design"].get("tuning", ())]
            directions = searches[0]["directions"] if searches else ()
        study = reopened(self.path / "study.toml", manifests.overrides(manifest), directions)
        self.check(study)
        return self.resumed(study)

    def resumed(self, study: Study) -> Study:
        """Returns the study with the settings and the budget that have been found for it here."""
        if not (self.path / "study.json").exists():
            return study
        manifest = self.read("study.json")
        if manifest.get("ladder") != manifests.ladder_of(
            study
        ):  # They are chosen again, from the stored runs.
            return study
        with self.blaming_damage():
            if study.tuning and manifest.get("tuning"):
                study = study.with_best(manifest["tuning"])
            return study.with_pilots(manifest.get("pilots", {}))

    def note_choices(self, study: Study) -> None:
        """Fixes the best settings and the budget, before any of the study's own seeds is run."""
        manifest = self.read("study.json")
        if "command" in manifest and manifest.get("ladder") != manifests.ladder_of(study):
            manifest["ladder_changed"] = True
        choices = {
            "tuning": study.tuned,
            "pilots": study.pilots,
            "ladder": manifests.ladder_of(study),
        }
        kept = {key: value for key, value in manifest.items() if key not in choices}
        if (new := kept | {k: v for k, v in choices.items() if v}) != self.read("study.json"):
            self.write("study.json", new)

    def claim(self, study: Study, will_run: bool, source: "StudyFolder | None" = None) -> None:
        """Records the study before any run, so that its contrasts are named in advance."""
        new = {"design": manifests.design_of(study), "seeds": {}, "extended": False, "versions": []}
        if self._has_files():
            new["rebuilt"] = True
        manifest: dict[str, Any] = self.check(study) or new
        if study.plugins:
            manifest["plugins"] = study.plugins
        borrowed = source.read("study.json")["versions"] if source else []
        for one in [*borrowed, manifests.versions()] if will_run else []:
            if one not in manifest["versions"]:
                manifest["versions"].append(one)
        self.write("study.json", manifest)
        lent = source.read("study.json").get("data", {}) if source else {}
        for digests in filter(None, (lent, data_files.digests(study.plugins))):
            self.note_data(digests)

    def note_results(self, study: Study, batch: int) -> None:
        """Records what the results just written came from. Until then, seeds are not binding."""
        manifest = self.read("study.json")
        seeds = {name: len(cell.seeds) for name, cell in study.cells.items()}
        manifest["extended"] |= seeds != (manifest["seeds"] or seeds)
        manifest |= {"seeds": seeds, "command": manifests.command(study, batch), "text": study.text}
        manifest["defaults"] = study.world.config().as_dict()
        files.write_atomically(self.path / "study.toml", study.text)
        self.write("study.json", manifest)

    def record(self, run: Run) -> Record | None:
        """Returns what is stored of a run, which may still lack evaluations."""
        name = f"{self._place_of(run.name)}/run.json"
        if not (self.path / name).exists():
            return None
        return older_formats.run_record(self.read(name))

    def has_policy(self, run: Run) -> bool:
        """Returns whether it holds the run with a policy that can be evaluated."""
        paths = (self.path / self._place_of(run.name) / name for name in ("policy.npz", "run.json"))
        return run.experiment.is_evaluated_afterwards and all(path.exists() for path in paths)

    def trained(self, run: Run) -> Finished | None:
        """Returns the run's record and policy, if it `has_policy`."""
        record = self.record(run) if self.has_policy(run) else None
        return Finished(record, self.policy(run.name)) if record else None

    def policy(self, run: str) -> bytes:
        """Returns the checkpoint of the run with that name, for another run to use."""
        try:
            return (self.path / self._place_of(run) / "policy.npz").read_bytes()
        except FileNotFoundError:
            raise InputError(
                f"it needs the players of {self._place_of(run)}, which has none"
            ) from None

    def keep(self, run: Run, finished: Finished) -> None:
        """Stores a new run, or adds an evaluation's result to a stored one."""
        record = finished.record
        if finished.data:
            self.note_data(finished.data)
        if finished.policy:
            files.write_atomically(
                self.path / self._place_of(run.name) / "policy.npz", finished.policy
            )
        elif before := self.record(run):
            evaluations = dict(sorted((before["evaluations"] | record["evaluations"]).items()))
            curve = record["curve"] if records.has_whole_curve(record) else before["curve"]
            record = {"curve": curve, "evaluations": evaluations}
        self.write(f"{self._place_of(run.name)}/run.json", record)

    def drop_snapshots(self, task_name: str = _FINGERPRINT) -> None:
        """Removes one task's snapshots, or all. What a user put beside them stays."""
        for snapshot in self.scratch.glob(task_name):
            shutil.rmtree(snapshot, ignore_errors=True)
        if task_name == _FINGERPRINT:
            with contextlib.suppress(OSError):
                self.scratch.rmdir()
