"""Studies, audits and designs from Python. `normpot` offers these functions by their names."""

import contextlib
import os
import pathlib
import tempfile
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from normpot.core.errors import InputError, brief
from normpot.core.numbers import whole_number
from normpot.core.registry import get_world
from normpot.human_players.deviators import film_in
from normpot.studies import loaded, runner, suite
from normpot.studies.audit.run import Audit
from normpot.studies.designing import run as designing
from normpot.studies.designing.brief import Brief
from normpot.studies.designing.run import Design
from normpot.studies.loaded import AuditResults, StudyResults, SuiteResults
from normpot.training.settings import MAX_STEPS


def _path(name: str, given: object) -> pathlib.Path:
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"{name} must be a folder's path, not {brief(given)}")
    return pathlib.Path(given)


@contextlib.contextmanager
def _folder(out: str | os.PathLike[str] | None) -> Iterator[pathlib.Path]:
    """Yields `out`, or a temporary folder if there is none."""
    if out is not None:
        yield _path("out", out)
        return
    with tempfile.TemporaryDirectory(prefix="normpot-") as temporary:
        yield pathlib.Path(temporary)


def run_study(
    study: str | os.PathLike[str] | Mapping[str, Any],
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    **options: Any,
) -> StudyResults | SuiteResults:
    """Trains and evaluates every arm of a study, and tests its contrasts.

    It works in a notebook, and in a script without `if __name__ == "__main__"`. Institutions,
    metrics and worlds that were registered there run on every core, and on Ray.

    Args:
      study: a preset's name, a study file's path, or a dictionary with the content of such a file.
      out: a folder, in which the study is stored and resumes. Without one it leaves no file, and
        the result holds the runs in memory.
      workers: the number of processes. The default is one for each core.
      **options: `batch`, `ray`, `ray_gpus`, `snapshot_seconds`, `reuse`, `only` and `films`, which
        mean what the flags of `normpot study` do.

    Returns:
      The dictionary of `results.json`, with tables and figures as its attributes.
    """
    reuse, only = options.pop("reuse", None), options.pop("only", None)
    resources = runner.Resources.of({"workers": workers, "films": out is not None} | options)
    found = suite.load(study)
    with _folder(out) as folder:
        suite.run_either(suite.restricted(found, only, folder), folder, resources, reuse)
        results = loaded.load(folder)
        if out is None:
            results.detach()
    return results


def plan_study(
    study: str | os.PathLike[str] | Mapping[str, Any], out: str | os.PathLike[str] | None = None
) -> str:
    """Says what `run_study` would do, as `--dry-run` does. It trains and writes nothing.

    Args:
      study: as in `run_study`.
      out: the study's folder, if some of its runs are stored already.

    Returns:
      A text with the runs, an estimate of their time, and any warnings about the design.
    """
    folder = None if out is None else _path("out", out)
    return suite.describe(suite.load(study), folder, None)


def load_study(folder: str | os.PathLike[str]) -> StudyResults | SuiteResults:
    """Opens a finished study. It needs none of the study's plug-ins, and changes no file.

    Args:
      folder: the `out` of `run_study` or of `normpot study`.

    Returns:
      What `run_study` returned.
    """
    return loaded.load(_path("folder", folder))


def audit(
    study_or_folder: StudyResults | str | os.PathLike[str],
    only: str | Collection[str] | None = None,
    *,
    seat: int | None = None,
    max_steps: int | None = None,
    **options: Any,
) -> AuditResults:
    """Tries to break a finished study's verdict, and adds the outcome to the study.

    Args:
      study_or_folder: what `run_study` or `load_study` returned, or a study's folder.
      only: the checks to make, of "learner", "networks", "budget", "withdrawal", "deviation" and
        "schelling". The default is all of them.
      seat: the deviator's. By default it takes the next seat on each seed.
      max_steps: up to which each check's budget may rise. The default is the study's.
      **options: `workers`, `batch`, `ray` and the like, as in `run_study`.

    Returns:
      The dictionary of `audit.json`.
    """
    study: object = study_or_folder
    if not isinstance(study, StudyResults | SuiteResults):
        study = loaded.load(_path("a study that run_study did not return", study))
    if not isinstance(study, StudyResults):
        raise InputError("this is a suite of several studies; audit one of its `studies`")
    resources = runner.Resources.of({"films": bool(study.folder)} | options)
    most = None if max_steps is None else whole_number("max_steps", max_steps, 1, MAX_STEPS)
    with study.on_disk() as folder:
        planned = Audit.of(folder, only, seat, most)
        return AuditResults(planned.run(resources, film_in(planned.study.world)), planned.results)


def design(
    world: str,
    institution: object = "price_list",
    objective: str = "net_return",
    steps: int | None = None,
    out: str | os.PathLike[str] | None = None,
    *,
    guide: str | None = None,
    workers: int | None = None,
    **config: Any,
) -> Design:
    """Searches for an institution under which learners do well, and confirms it on fresh seeds.

    Args:
      world: a world's name.
      institution: the one whose numbers are searched: a name, a class, or an object with settings.
      objective: any metric of a study.
      steps: the frames for which players learn under each candidate. The default is 500,000.
      out: a folder, in which it resumes. Without one it leaves no file.
      guide: a metric that ranks the search's candidates, such as one of the players' conduct. The
        rule is still simplified and confirmed by the objective, which is also the default.
      workers: the number of processes. The default is one for each core.
      **config: anything that a study can set, such as the world's parameters, `seeds`, a range for
        one of the institution's settings, or `tune={"generations": 12}`.

    Returns:
      The `institution`, its `text`, and the `study` that confirms it.
    """
    wanted = Brief.of(world, institution, objective, steps, config, guide)
    resources = runner.Resources.of({"workers": workers, "films": out is not None})
    with _folder(out) as folder:
        found = designing.run(wanted, folder, resources, film_in(get_world(wanted.world)))
        if found.study and out is None:
            found.study.detach()
    return found
