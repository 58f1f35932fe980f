"""A study's folder: what is in it, who may write to it, and whether it holds this study."""

import contextlib
import hashlib
import importlib.metadata
import itertools
import json
import pathlib
import platform
import shlex
from typing import Any

import normpot
from normpot import files, runtime
from normpot.errors import InputError, brief
from normpot.studies import jobs
from normpot.studies.jobs import Finished, Job
from normpot.studies.settings import fingerprint
from normpot.studies.study import Study

FORMAT_VERSION = 1
_RUN_FILES = ("run.json", "policy.npz")
_LIBRARIES = ("jax", "jaxlib", "numpy", "scipy", "optax", "dm-acme", "dm-meltingpot", "dmlab2d")


def _source_digest() -> str:
    """Tells apart checkouts that have the same version number."""
    package = pathlib.Path(normpot.__file__).parent
    sources = sorted([*package.rglob("*.py"), *package.rglob("*.lua")])
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


def _versions() -> dict[str, str]:
    found = {"normpot": normpot.__version__, "source": _source_digest()}
    found["python"] = platform.python_version()
    for name in _LIBRARIES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            found[name] = importlib.metadata.version(name)
    return found | {
        "machine": f"{platform.system()} {platform.machine()}",
        "device": runtime.backend(),
    }


def _design(study: Study) -> dict[str, Any]:
    """What must stay the same for a folder to hold the same study: all but the number of seeds."""
    cells = {
        name: [cell.recipe.key, cell.seeds.start, cell.engine, cell.episodes]
        + [fingerprint(cell.trial)] * bool(cell.trial)
        for name, cell in study.cells.items()
    }
    return {"arms": cells, "contrasts": [list(one) for one in (study.primary, *study.secondary)]}


def _difference(stored: dict[str, Any], wanted: dict[str, Any]) -> str | None:
    if set(stored.get("arms", {})) != set(wanted["arms"]):
        return "its arms differ"
    aspects = ("its settings", "first_seed", "evaluation_engine", "evaluation_episodes", "evaluate")
    for name, values in wanted["arms"].items():
        for aspect, old, new in itertools.zip_longest(aspects, stored["arms"][name], values):
            if old != new:
                return f"{brief(name)} differs in {aspect}"
    return None if stored["contrasts"] == wanted["contrasts"] else "its contrasts differ"


def _command(study: Study, batch: int) -> str:
    """Names what would otherwise depend on the machine or on the presets of a later release."""
    words = ["normpot", "study", "study.toml"]
    engine = {"evaluation_engine": study.default_engine} if study.default_engine else {}
    for key, value in (study.overrides | engine).items():
        words += ["--set", f"{key}={value}"]
    return shlex.join([*words, *["--batch", str(batch)] * (batch > 1), "--out", "again"])


class StudyFolder:
    def __init__(self, path: pathlib.Path) -> None:
        self.path = path
        self.scratch = path / "unfinished"

    def read(self, name: str) -> dict[str, Any]:
        path = self.path / name
        try:
            content = dict(json.loads(path.read_bytes()))
            newer = content["format_version"] > FORMAT_VERSION
        except OSError as error:
            raise InputError(
                f"cannot read {path} ({error.strerror}); give a folder that `normpot study` filled"
            ) from None
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{path} is damaged; restore it, or delete it and run again") from None
        if newer:
            raise InputError(f"{path} was written by a newer normpot; upgrade to read it")
        return content

    def write(self, name: str, content: dict[str, Any]) -> None:
        content = {"format_version": FORMAT_VERSION} | content
        files.write_atomically(self.path / name, json.dumps(content, indent=1, allow_nan=False))

    def check(self, study: Study) -> dict[str, Any]:
        """Returns the manifest, or {} for a new folder. Refuses one that holds anything else."""
        if not (self.path / "study.json").exists():
            if self.path.is_dir() and any(entry.name[0] != "." for entry in self.path.iterdir()):
                raise InputError(f"{self.path} holds other files; choose a new or empty folder")
            return {}
        manifest = self.read("study.json")
        if difference := _difference(manifest.get("design", {}), _design(study)):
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

    def claim(self, study: Study, will_run: bool, source: "StudyFolder | None" = None) -> None:
        """Records the study before any run, so that its contrasts are named in advance."""
        new = {"design": _design(study), "seeds": {}, "extended": False, "versions": []}
        manifest: dict[str, Any] = self.check(study) or new
        borrowed = source.read("study.json")["versions"] if source else []
        for versions in [*borrowed, _versions()] if will_run else []:
            if versions not in manifest["versions"]:
                manifest["versions"].append(versions)
        self.write("study.json", manifest)

    def note_results(self, study: Study, batch: int) -> None:
        """Records what the results just written came from. Until then, seeds are not binding."""
        manifest = self.read("study.json")
        seeds = {name: len(cell.seeds) for name, cell in study.cells.items()}
        manifest["extended"] |= seeds != (manifest["seeds"] or seeds)
        manifest |= {"seeds": seeds, "command": _command(study, batch), "text": study.text}
        manifest["defaults"] = study.world.config().as_dict()
        files.write_atomically(self.path / "study.toml", study.text)
        self.write("study.json", manifest)

    def record(self, job: Job) -> dict[str, Any] | None:
        """Returns a finished run's record."""
        name = f"runs/{job.name}/run.json"
        if not (self.path / name).exists():
            return None
        record = self.read(name)
        complete = all(
            jobs.evaluation_name(*one) in record["evaluations"] for one in job.every_evaluation
        )
        return record if complete else None

    def trained(self, job: Job) -> Finished | None:
        """Returns that run if it has a policy that can be evaluated again."""
        run = self.path / "runs" / job.name
        if job.recipe.learns_online or not all((run / name).exists() for name in _RUN_FILES):
            return None
        return Finished(self.read(f"runs/{job.name}/run.json"), (run / "policy.npz").read_bytes())

    def keep(self, job: Job, finished: Finished) -> None:
        if finished.policy:
            files.write_atomically(self.path / "runs" / job.name / "policy.npz", finished.policy)
        self.write(f"runs/{job.name}/run.json", finished.record)
