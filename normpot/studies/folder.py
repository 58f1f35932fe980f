"""A study's folder: what is in it, who may write to it, and whether it holds this study."""

import contextlib
import importlib.metadata
import json
import pathlib
import platform
import shlex
import shutil
from typing import Any

import normpot
from normpot import files, runtime
from normpot.errors import InputError
from normpot.studies import jobs, presets
from normpot.studies.jobs import Finished, Job
from normpot.studies.study import Study

FORMAT_VERSION = 1
_LIBRARIES = ("jax", "jaxlib", "numpy", "scipy", "optax", "dm-acme", "dm-meltingpot", "dmlab2d")


def _versions() -> dict[str, str]:
    found = {"normpot": normpot.__version__, "python": platform.python_version()}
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
        for name, cell in study.cells.items()
    }
    return {"arms": cells, "contrasts": [list(one) for one in (study.primary, *study.secondary)]}


def _command(study: Study) -> str:
    words = ["normpot", "study", study.source if study.source in presets.PATHS else "study.toml"]
    for key, value in study.overrides.items():
        words += ["--set", f"{key}={value}"]
    return shlex.join([*words, "--out", "again"])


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
        for part, content in _design(study).items():
            if manifest.get("design", {}).get(part) != content:
                raise InputError(
                    f"{self.path} holds a different study (its {part} differ); "
                    "choose another folder"
                )
        for name, cell in study.cells.items():
            if len(cell.seeds) < (before := manifest["seeds"][name]):
                raise InputError(
                    f"{self.path} holds this study with {before} seeds; "
                    "seeds can be added, not dropped"
                )
        return manifest

    def claim(self, study: Study) -> None:
        """Records the study before any run, so that its contrasts are named in advance."""
        before = self.check(study)
        seeds = {name: len(cell.seeds) for name, cell in study.cells.items()}
        extended = seeds != before.get("seeds", seeds) and (self.path / "results.json").exists()
        versions = before.get("versions", [])
        manifest = {
            "design": _design(study),
            "seeds": seeds,
            "extended": before.get("extended", False) or extended,
            "versions": versions if (now := _versions()) in versions else [*versions, now],
            "command": _command(study),
            "text": study.text,
        }
        self.write("study.json", manifest)
        files.write_atomically(self.path / "study.toml", study.text)

    def record(self, job: Job) -> dict[str, Any] | None:
        """Returns a finished run's record."""
        name = f"runs/{job.name}/run.json"
        if not (self.path / name).exists():
            return None
        record = self.read(name)
        complete = all(
            jobs.evaluation_name(*one) in record["evaluations"] for one in job.evaluations
        )
        return record if complete else None

    def keep(self, batch: jobs.Batch, results: list[Finished]) -> None:
        for job, finished in zip(batch, results, strict=True):
            if finished.policy:
                files.write_atomically(
                    self.path / "runs" / job.name / "policy.npz", finished.policy
                )
            self.write(f"runs/{job.name}/run.json", finished.record)
        shutil.rmtree(self.scratch / jobs.batch_name(batch), ignore_errors=True)
