"""Several studies in one file, as tables under `studies`. Each gets a folder of its own."""

import concurrent.futures
import contextlib
import os
import pathlib
import re
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from etils import epy

from normpot.core import accelerators, files, shipping
from normpot.core.errors import InputError, brief, unknown, within
from normpot.core.registry import get_world
from normpot.studies import plan, runner
from normpot.studies import study as study_file
from normpot.studies.design import expansion, merging, reading, tuning
from normpot.studies.results import gaps
from normpot.studies.running import schedule
from normpot.studies.running.folder import StudyFolder
from normpot.studies.study import Study

with epy.lazy_imports():
    from normpot.studies.reporting import figures, report

MANIFEST = "suite.json"
_MOST_AT_ONCE = 32  # Studies.
_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")  # Also where file names ignore case.


class Suite(NamedTuple):
    title: str
    studies: dict[str, Study]
    yardstick: str | None = None  # The arm that each study's gap runs up to.


def _check_yardstick(name: object, study: Study) -> None:
    if not (isinstance(name, str) and name in study.cells):
        raise InputError(f"yardstick: {unknown('arm', name, study.cells)}")
    if name in (study.primary.a, study.primary.b):
        raise InputError(f"yardstick: {name} is in the primary contrast; name a third arm")


def load(source: reading.Source, overrides: Mapping[str, Any] | None = None) -> Suite | Study:
    """Reads a study or a suite. What a suite gives at its top holds for each of its studies."""
    name, _, document = reading.read(source)
    if "studies" not in document:
        return study_file.load(source, overrides)
    with within(name):
        parts, title = document.pop("studies"), str(document.pop("title", name))
        yardstick = document.pop("yardstick", None)
        if not (isinstance(parts, dict) and parts):
            raise InputError("studies must be tables, such as [studies.commons]")
        studies = {}
        for key, part in parts.items():
            if not (_NAME.fullmatch(key) and isinstance(part, dict)) or "studies" in part:
                raise InputError(
                    f"{brief(key)} must be a table with one study, named in up to 64 small "
                    "letters, digits, - and _"
                )
            with within(f"study {key}"):
                world = (document | part).get("world")
                known = expansion.setting_names(get_world(world)) if world else ()
                whole = {"title": key} | merging.merged(document, part, known)
                studies[key] = study_file.of_document(key, whole, overrides)
                if yardstick is not None:
                    _check_yardstick(yardstick, studies[key])
        if tuning.KEY in document and not any(one.tuning for one in studies.values()):
            raise InputError(
                f"{tuning.KEY}: no study has a range; delete it, or give a setting one"
            )
    return Suite(title, studies, yardstick)


def restricted(
    found: Suite | Study, only: str | Collection[str] | None, out: pathlib.Path | None
) -> Suite | Study:
    """Keeps some of a suite's studies, so that a long suite can be run a part at a time.

    Args:
      found: what `load` returned.
      only: the studies, by name or with commas between them. None keeps them all.
      out: the suite's folder. The studies that it has already are kept too.

    Returns:
      The suite with those studies, in the order of its file.
    """
    if only is None:
        return found
    if isinstance(found, Study):
        raise InputError("--only picks studies of a suite, and this is one study; leave it out")
    given = [only] if isinstance(only, str) else only
    if not (names := ",".join(map(str, given)).replace(",", " ").split()):
        raise InputError(f"--only takes one or more of {', '.join(found.studies)}")
    for name in names:
        if name not in found.studies:
            raise unknown("study", name, found.studies)
    if out and (out / MANIFEST).exists():
        names += _names(out)
    return found._replace(studies={k: v for k, v in found.studies.items() if k in names})


def check_folder(suite: Suite, out: pathlib.Path) -> None:
    """Refuses a folder that holds anything but this suite, before any of its studies runs."""
    if not (out / MANIFEST).exists():
        if out.is_dir() and any(path.name not in suite.studies for path in out.glob("[!.]*")):
            raise InputError(f"{out} holds other files; choose a new or empty folder")
    elif set(_names(out)) - set(suite.studies):
        raise InputError(f"{out} holds other studies; choose another folder")
    for name, study in suite.studies.items():
        StudyFolder(out / name).check(study)


def _names(out: pathlib.Path) -> list[str]:
    names = StudyFolder(out).read(MANIFEST).get("studies")
    if not (isinstance(names, list) and all(_NAME.fullmatch(str(name)) for name in names)):
        raise InputError(f"{out / MANIFEST} is damaged; restore it, or choose another folder")
    return list(map(str, names))


def run(
    suite: Suite,
    out: pathlib.Path,
    resources: runner.Resources,
    reuse: str | os.PathLike[str] | None = None,
) -> dict[str, Any]:
    """Runs or resumes each study of a suite.

    On cores alone they run in turn. With a GPU or a cluster they run side by side, so that one
    world's program compiles while another's trains.
    """
    check_folder(suite, out)
    for name, study in suite.studies.items():  # A fault in the last must not wait for the first.
        if study.needs_smoke_test:
            runner.smoke_test(schedule.lacking(study.cells.values(), StudyFolder(out / name)))
    used = list(dict.fromkeys(name for study in suite.studies.values() for name in study.plugins))
    side_by_side = not shipping.why_not_sent(used) and bool(resources.ray or accelerators.local())
    with contextlib.ExitStack() as stack:
        threads = stack.enter_context(concurrent.futures.ThreadPoolExecutor(_MOST_AT_ONCE))
        shared = runner.make_pool(used, resources) if side_by_side else None
        if shared:
            stack.callback(shared.close)  # First, so that an error or Ctrl-C ends the threads.
        manifest = {
            "title": suite.title,
            "studies": list(suite.studies),
            "yardstick": suite.yardstick,
        }
        StudyFolder(out).write(MANIFEST, manifest)

        def run_one(name: str) -> object:
            source = reuse and pathlib.Path(reuse, name)
            return runner.run_on(suite.studies[name], out / name, resources, source, shared)

        list(threads.map(run_one, suite.studies) if shared else map(run_one, suite.studies))
    return write_report(out)


def folders(out: pathlib.Path) -> dict[str, StudyFolder]:
    return {name: StudyFolder(out / name) for name in _names(out)}


def write_report(out: pathlib.Path) -> dict[str, Any]:
    """Writes a page of the studies' answers, and returns the content of `results.json`."""
    suite, parts, contents = StudyFolder(out), [], {}
    manifest = suite.read(MANIFEST)
    studies = {name: report.read(folder)[0] for name, folder in folders(out).items()}
    results: dict[str, Any] = {"title": str(manifest.get("title")), "studies": studies}
    for name, folder in folders(out).items():
        image = report.embedded((folder.path / "figures" / "primary.svg").read_bytes())
        parts.append((name, studies[name], folder.read("study.json"), image))
    if yardstick := manifest.get("yardstick"):
        if not all(str(yardstick) in one["arms"] for one in studies.values()):
            raise InputError(f"{out / MANIFEST} names a yardstick that a study lacks; run it again")
        results["yardstick"] = yardstick
        results["gaps"] = {name: gaps.closed(one, yardstick) for name, one in studies.items()}
        with figures.styled():
            figure = figures.gaps.shares(results)
            contents = {kind: figures.encoded(figure, kind) for kind in ("png", "svg")}
    template = report.templates().get_template("suite.html.jinja")
    page = template.render(
        title=results["title"],
        parts=parts,
        shares=contents and report.embedded(contents["svg"]),
    )
    suite.write("results.json", results)
    for kind, content in contents.items():
        files.write_atomically(out / f"gaps.{kind}", content)
    files.write_atomically(out / "report.html", page)
    return suite.read("results.json")


def describe(
    found: Suite | Study,
    out: pathlib.Path | None,
    workers: int | None,
    reuse: pathlib.Path | None = None,
) -> str:
    """Returns what a dry run prints of what `load` returned."""
    studies = found.studies if isinstance(found, Suite) else {"": found}
    return "\n\n".join(
        plan.describe(one, out and out / key, workers, reuse and reuse / key)
        for key, one in studies.items()
    )


def run_either(
    found: Suite | Study,
    out: pathlib.Path,
    resources: runner.Resources,
    reuse: str | os.PathLike[str] | None = None,
) -> dict[str, Any]:
    """Runs or resumes what `load` returned, and returns the content of `results.json`."""
    if isinstance(found, Study):
        return runner.run_on(found, out, resources, reuse)
    return run(found, out, resources, reuse)
