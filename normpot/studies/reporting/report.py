"""Builds `report.html` and the figures from `results.json` and the manifest alone."""

import base64
import pathlib
import statistics
from collections.abc import Mapping
from typing import Any

import jinja2

from normpot.core import files, older_formats, plugins, text
from normpot.core.errors import InputError
from normpot.core.keys import fingerprint
from normpot.studies.design.quantities import Quantity
from normpot.studies.design.sweeps import spelled_settings
from normpot.studies.reporting import answer, conditions, figures, settling, wording
from normpot.studies.reporting import audit as of_audit
from normpot.studies.results import comparisons, means
from normpot.studies.results.stored import AUDIT_FILE, Results, completed
from normpot.studies.running import films
from normpot.studies.running.folder import StudyFolder
from normpot.studies.statistics import estimates

_MOVED = ("transferred", "burnt", "minted")
_MONEY = ("collective_return", *_MOVED, "net_return")
_OUTDATED_AUDIT = "The audit in this folder is of fewer seeds, and is left out; run it again."


def _engine_gaps(
    by_engine: Mapping[str, Mapping[str, list[float]]], quantity: Quantity
) -> dict[str, dict[str, Any]]:
    gaps: dict[str, dict[str, Any]] = {}
    limits = (quantity.difference.least, quantity.difference.most)
    for arm, on in by_engine.items():
        apart = [lua - jax for lua, jax in zip(on["lua"], on["jax"], strict=True)]
        gaps[arm] = {engine: statistics.fmean(values) for engine, values in on.items()}
        gaps[arm] |= {"gap": estimates.estimate(apart, limits)._asdict()}
    return gaps


def _rows(subject: figures.Subject) -> dict[str, list[str]]:
    """Returns the metrics of each table of arms. One that is alike in all runs is only named."""
    named = [row["metric"] for row in subject.results["contrasts"]]
    usual = [*wording.headline_metrics(subject.results), *subject.measures.reference_metrics]
    main = list(dict.fromkeys([*named, *filter(subject.varies, usual)]))
    every = list(subject.measures.metrics)
    others = [metric for metric in every if metric not in main]
    moves_money = set(_MONEY) <= set(every) and any(
        subject.results["arms"][arm][metric]["mean"] for arm in subject.arms for metric in _MOVED
    )
    return {
        "main": main,
        "money": list(_MONEY) if moves_money else [],
        "others": [metric for metric in others if subject.varies(metric)],
        "constant": [metric for metric in others if not subject.varies(metric)],
    }


def embedded(image: bytes, kind: str = "svg+xml") -> str:
    """Returns an address that holds the image itself."""
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"


def templates() -> jinja2.Environment:
    found = jinja2.Environment(
        loader=jinja2.FileSystemLoader(pathlib.Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    found.filters |= {"number": text.number, "interval": text.interval}
    found.tests["startswith"] = str.startswith
    found.globals |= {
        "answer": answer,
        "conditions": conditions,
        "of_audit": of_audit,
        "settling": settling,
        "wording": wording,
        "spelled_settings": spelled_settings,
    }
    return found


def page(
    results: Results,
    manifest: Mapping[str, Any],
    svgs: Mapping[str, bytes],
    audit: Mapping[str, Any] | None = None,
    films_by_arm: Mapping[str, bytes] | None = None,
) -> str:
    """Returns the report as HTML that needs no other file. `svgs` go by the figures' names."""
    subject = figures.Subject(completed(results))
    gap_metric, by_engine = figures.on_both_engines(subject)
    return (
        templates()
        .get_template("report.html.jinja")
        .render(
            results=subject.results,
            manifest=manifest,
            world=subject.world,
            measures=subject.measures,
            rows=_rows(subject),
            plugins=manifest.get("plugins", {}),
            curve_name=figures.curve_name,
            subject=subject,
            images={name: embedded(svg) for name, svg in svgs.items()},
            primary_is_a_curve=figures.primary_is_a_curve(subject),
            audit=audit,
            films={arm: embedded(one, "webp") for arm, one in (films_by_arm or {}).items()},
            film_frames=films.FRAMES,
            described=plugins.described,
            gap_metric=gap_metric,
            gaps=_engine_gaps(by_engine, subject.quantity(gap_metric)),
        )
    )


def card(results: Results, manifest: Mapping[str, Any]) -> str:
    """Returns the verdict and the main figure as a piece of HTML, for a notebook."""
    subject = figures.Subject(completed(results))
    with figures.styled():
        image = embedded(figures.encoded(figures.primary(subject), "png"), "png")
    template = templates().get_template("card.html.jinja")
    return template.render(results=subject.results, manifest=manifest, image=image)


def audit_card(results: Results, audit: Mapping[str, Any]) -> str:
    """Returns an audit's findings and its table as a piece of HTML, for a notebook."""
    subject = figures.Subject(completed(results))
    template = templates().get_template("audit_findings.html.jinja")
    return template.render(results=subject.results, subject=subject, audit=audit)


def _films(folder: StudyFolder, results: Results) -> dict[str, bytes]:
    """Returns the films that the folder has of its arms' present runs."""
    paths = {
        arm: folder.path / films.file_name(arm, run.rpartition("/")[2])
        for arm, cell in results["cells"].items()
        for run in cell["folders"][:1]
    }
    return {arm: path.read_bytes() for arm, path in paths.items() if path.exists()}


def read(folder: StudyFolder) -> tuple[dict[str, Any], dict[str, Any]]:
    """Returns the folder's results and manifest. Verdicts are worked out again from the seeds."""
    results, manifest = folder.read("results.json"), folder.read("study.json")
    if "command" not in manifest:
        raise InputError(f"the study in {folder.path} was interrupted; run it again")
    results = older_formats.results(results)
    return comparisons.worked_out(means.worked_out(results)), manifest


def identity(results: Results) -> str:
    """It changes with the runs of the primary contrast, as when seeds are added."""
    folders = (cell["folders"] for cell in answer.primary_cells(results))
    return fingerprint([results["contrasts"][0]["metric"], *folders])


def audit_of(folder: StudyFolder, results: Results) -> dict[str, Any] | None:
    """Returns the folder's audit, if it has one and that is of these results."""
    audit = folder.read(AUDIT_FILE) if (folder.path / AUDIT_FILE).exists() else None
    return audit if audit and audit["study"] == identity(results) else None


def build(folder: StudyFolder) -> dict[str, Any]:
    """Writes the report and its figures, and returns the content of `results.json`.

    Nothing is written until all is drawn, and no other file in the folder is touched.
    """
    results, manifest = read(folder)
    audit, svgs, contents = audit_of(folder, results), {}, {}
    shown = results
    if not audit and (folder.path / AUDIT_FILE).exists():
        shown = results | {"cautions": [*results["cautions"], _OUTDATED_AUDIT]}
    subject = figures.Subject(completed(results))
    with figures.styled(narrow=True):
        svgs["primary-narrow"] = figures.encoded(figures.primary(subject), "svg")
    with figures.styled():
        for name, figure in figures.every(subject, audit):
            contents[f"figures/{name}.png"] = figures.encoded(figure, "png")
            svgs[name] = contents[f"figures/{name}.svg"] = figures.encoded(figure, "svg")
    contents["report.html"] = page(shown, manifest, svgs, audit, _films(folder, results)).encode()
    for name, content in contents.items():
        files.write_atomically(folder.path / name, content)
    return results
