"""What `study.json` records of a study: its design, its command and the code that ran it."""

import contextlib
import hashlib
import importlib.metadata
import itertools
import pathlib
import platform
import shlex
from typing import Any

from normpot.core import accelerators, plugins
from normpot.core.errors import brief
from normpot.core.keys import fingerprint
from normpot.core.version import VERSION
from normpot.studies.study import Study

_LIBRARIES = (
    "jax",
    "jaxlib",
    "numpy",
    "scipy",
    "optax",
    "optuna",
    "cmaes",
    "dm-acme",
    "dm-meltingpot",
    "dmlab2d",
)


def _source_digest() -> str:
    """Tells apart checkouts that have the same version number."""
    package = pathlib.Path(__file__).parents[2]
    sources = sorted([*package.rglob("*.py"), *package.rglob("*.lua")])
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


def versions() -> dict[str, str]:
    """Returns the versions of the code, and the kind of machine, that runs are now made with."""
    found = {"normpot": VERSION, "source": _source_digest()}
    found["python"] = platform.python_version()
    for name in _LIBRARIES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            found[name] = importlib.metadata.version(name)
    return found | {
        "machine": f"{platform.system()} {platform.machine()}",
        "device": accelerators.backend(),
    }


def design_of(study: Study) -> dict[str, Any]:
    """What must stay the same for a folder to hold the same study: all but the number of seeds."""
    study = study.as_written or study
    cells = {
        name: [cell.experiment.key, cell.seeds.start, cell.engine, cell.episodes]
        + [fingerprint(cell.eval_overrides)] * bool(cell.eval_overrides)
        for name, cell in study.cells.items()
    }
    contrasts = study.primary, *study.secondary
    named = {
        "margins": [[*one, study.margins[one]] for one in contrasts if one in study.margins],
        "margins of settling": [
            [key, value] for key, value in study.budget.changes().items() if "margin" in key
        ],
        "trends": [[k, *one] for k, sweep in enumerate(study.sweeps) for one in sweep.trends],
        "tuning": study.tuning
        and [
            [arm, study.tuning.trials, study.tuning.described(arm)] for arm in study.tuning.spaces
        ],
    }
    design = {"arms": cells, "contrasts": [list(one) for one in contrasts]}
    return design | {key: rows for key, rows in named.items() if rows}


def ladder_of(study: Study) -> list[int | None] | None:
    """What decides its pilots and how far its trials go. It may change from one run to the next."""
    given = [study.budget.max_steps, study.budget.pilot_seeds]
    return None if given == [None, None] else given


def difference(held: dict[str, Any], wanted: dict[str, Any]) -> str | None:
    """Says in what two designs differ, or returns None if they do not."""
    if set(held["arms"]) != set(wanted["arms"]):
        return "its arms differ"
    if held.get("tuning") != wanted.get("tuning"):
        return "its ranges or its [tune] differ"
    aspects = ("its settings", "first_seed", "evaluation_engine", "evaluation_episodes", "evaluate")
    for name, values in wanted["arms"].items():
        for aspect, old, new in itertools.zip_longest(aspects, held["arms"][name], values):
            if old != new:
                return f"{brief(name)} differs in {aspect}"
    named = "contrasts", "margins", "margins of settling", "trends"
    changed = (key for key in named if held.get(key) != wanted.get(key))
    return next((f"its {key} differ" for key in changed), None)


def command(study: Study, batch: int) -> str:
    """Names what would otherwise depend on the machine or on the presets of a later release."""
    words = ["normpot", "study", "study.toml"]
    for name in study.plugins:
        plugin = plugins.LOADED[name]
        if not plugins.is_in_script(name):
            is_file = (
                plugin.root and plugin.root.is_file() and plugin.root.parent.name != "site-packages"
            )
            words += [
                word
                for one in ([f"{name}.py"] if is_file else plugin.modules)
                for word in ("--plugin", one)
            ]
    engine = {"evaluation_engine": study.default_engine} if study.default_engine else {}
    for key, value in (study.overrides | engine).items():
        words += ["--set", f"{key}={value}"]
    return shlex.join([*words, *["--batch", str(batch)] * (batch > 1), "--out", "again"])


def overrides(manifest: dict[str, Any]) -> dict[str, str]:
    """Returns what the stored command gives with `--set`."""
    words = itertools.pairwise(shlex.split(manifest.get("command", "")))
    return dict(value.split("=", 1) for flag, value in words if flag == "--set")


def is_from_earlier_release(manifest: dict[str, Any]) -> bool:
    return any(one.get("normpot") != VERSION for one in manifest["versions"])
