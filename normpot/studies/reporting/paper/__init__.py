"""Writes what goes into a manuscript: vector figures, LaTeX tables and a methods paragraph."""

import pathlib
from collections.abc import Iterable, Mapping
from typing import Any

from normpot.core import files
from normpot.core.errors import InputError, brief, unknown
from normpot.studies.reporting import figures
from normpot.studies.reporting.paper import latex, methods, tables
from normpot.studies.results.stored import Results, completed
from normpot.studies.results.world_description import world_of

FOLDER = "paper"
MOST_LETTERS = 80  # Of a label.


def names_in(results: Results) -> list[str]:
    """Returns what a user can label in a study: its arms, metrics, institutions and settings."""
    configs = (
        one["recipe"]["config"] | one.get("implied", {}) for one in results["cells"].values()
    )
    settings = (key for one in configs for key in (*one, *one.get("institutions", ())))
    swept = (key for sweep in results["sweeps"] for key in sweep["parameters"])
    tuned = (key for found in results.get("tuning", {}).values() for key in found["space"])
    return [*results["cells"], *world_of(results).measures.study_metrics, *settings, *swept, *tuned]


def checked_labels(labels: Mapping[str, str] | None, known: Iterable[str]) -> dict[str, str]:
    """Returns the labels, or raises `InputError` at one that is no text or labels nothing."""
    if not isinstance(labels, Mapping | None):
        raise InputError(
            f'labels must be a dictionary, such as {{"fined": "Fine"}}: {brief(labels)}'
        )
    names = dict.fromkeys(known)
    for name, label in (labels or {}).items():
        if name not in names:
            raise unknown("arm, metric or setting to label:", name, names)
        if not (isinstance(label, str) and 0 < len(label.strip()) <= MOST_LETTERS):
            raise InputError(f"the label of {name} must be text of 1 to {MOST_LETTERS} characters")
    return dict(labels or {})


def write(
    results: Results,
    manifest: Mapping[str, Any],
    audit: Mapping[str, Any] | None,
    labels: Mapping[str, str],
    out: pathlib.Path,
) -> None:
    """Writes a study's files for a paper. Nothing is written until all of them are made.

    Args:
      results: the content of `results.json`.
      manifest: that of `study.json`.
      audit: that of `audit.json`, if the study has one.
      labels: the user's words for arms, metrics and settings, by their names.
      out: the folder.
    """
    subject = figures.Subject(completed(results), labels)
    with figures.styled(narrow=True):
        # LaTeX takes a percent sign in a file's name for a comment.
        drawn = {
            name.replace("%", "_"): figures.encoded(figure, "pdf")
            for name, figure in figures.every(subject, audit)
        }
    made = [tables.of_arms(subject), tables.of_contrasts(subject)]
    made += [tables.of_audit(subject, audit)] if audit else []
    made.append(tables.of_settings(subject, manifest["defaults"]))
    contents: dict[str, str | bytes] = {f"{name}.pdf": one for name, one in drawn.items()}
    contents |= {f"{one.name}.tex": latex.table(one) for one in made}
    contents |= methods.files(subject, manifest, audit)
    contents["paper.tex"] = latex.document(
        results["title"], [one.name for one in made], list(drawn)
    )
    for name, content in contents.items():
        files.write_atomically(out / name, content)
