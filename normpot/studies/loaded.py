"""A finished study, suite or audit in Python: its dictionary, with its tables and figures."""

from __future__ import annotations

import contextlib
import functools
import io
import os
import pathlib
import tempfile
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from etils import epy

from normpot.core import files
from normpot.core.errors import InputError, unknown
from normpot.studies import suite
from normpot.studies.reporting import audit as audit_in_words
from normpot.studies.reporting import figures, paper, report, wording
from normpot.studies.results import tables
from normpot.studies.results.stored import completed
from normpot.studies.running.folder import StudyFolder

with epy.lazy_imports():
    import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Location = str | os.PathLike[str]
_TABLES = "runs", "curves", "players", "episodes"


def _read_all(folder: pathlib.Path, pattern: str) -> dict[str, bytes]:
    paths = (path for path in folder.glob(pattern) if path.is_file() and path.name[0] != ".")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


class _Shown(dict[str, Any]):
    """A dictionary that IPython shows by its `summary`, since its content is long."""

    def summary(self) -> str:
        raise NotImplementedError

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(self.summary())


class AuditResults(_Shown):
    """The dictionary of `audit.json`. In Jupyter it shows its findings and its table."""

    def __init__(self, content: Mapping[str, Any], of_study: Mapping[str, Any]) -> None:
        super().__init__(content)
        self._of_study = dict(of_study)

    def summary(self) -> str:
        """Returns the text that `normpot audit` prints."""
        return audit_in_words.summary(self._of_study, self)

    def _repr_html_(self) -> str:
        return report.audit_card(self._of_study, self)


class StudyResults(_Shown):
    """The dictionary of a study's `results.json`, with its tables and figures.

    In Jupyter it shows its verdict and its main figure.

    Attributes:
      folder: where the study is stored. If it is None, the study is held in memory alone.
    """

    folder: pathlib.Path | None

    def __init__(self, folder: pathlib.Path) -> None:
        stored = StudyFolder(folder)
        with stored.blaming_damage():
            results, self._manifest = report.read(stored)
        super().__init__(results)
        self.folder, self._files = folder.resolve(), _read_all(folder, "*.csv")
        self._audit: dict[str, Any] | None = None  # For a study without a folder.

    def detach(self) -> None:
        """Takes all its files into memory, so that its folder can be deleted."""
        assert self.folder
        self._audit, self._files = self.audit, _read_all(self.folder, "**/*")
        self.folder = None

    @contextlib.contextmanager
    def on_disk(self) -> Iterator[pathlib.Path]:
        """Yields its folder, or else a temporary one, whose changes it then keeps in memory."""
        if self.folder:
            yield self.folder
            return
        with tempfile.TemporaryDirectory(prefix="normpot-") as temporary:
            self.save(temporary)
            self.folder = pathlib.Path(temporary)
            try:
                yield self.folder
            finally:
                self.detach()

    def save(self, folder: Location) -> None:
        """Writes the study with its runs and its report, as if it had been run there.

        Args:
          folder: a new or empty one.
        """
        out = _empty(folder)
        for name, content in (
            _read_all(self.folder, "**/*") if self.folder else self._files
        ).items():
            files.write_atomically(out / name, content)

    def _table(self, name: str) -> pd.DataFrame:
        if f"{name}.csv" not in self._files:
            raise InputError(f"this study has no {name}.csv; run it again, which writes one")
        found = pd.read_csv(
            io.BytesIO(self._files[f"{name}.csv"]),
            dtype={"arm": str, "cell": str},
            keep_default_na=False,  # An arm may be called "None".
            na_values=[""],
        )
        names = {tables.inert(cell): cell for cell in self["cells"]}
        return found.replace({"arm": names, "cell": names})

    @functools.cached_property
    def runs(self) -> pd.DataFrame:
        """A row for each run, with its `arm`, its `seed` and every metric, as in `runs.csv`."""
        return self._table("runs")

    @functools.cached_property
    def curves(self) -> pd.DataFrame:
        """A row for each point of each run's learning curve, as in `curves.csv`."""
        return self._table("curves")

    @functools.cached_property
    def players(self) -> pd.DataFrame:
        """A row for each focal player of each run, as in `players.csv`."""
        return self._table("players")

    @functools.cached_property
    def episodes(self) -> pd.DataFrame:
        """A row for each episode of the final evaluations, as in `episodes.csv`."""
        return self._table("episodes")

    @property
    def audit(self) -> AuditResults | None:
        """What `normpot.audit` has found about it so far, or None."""
        found = report.audit_of(StudyFolder(self.folder), self) if self.folder else self._audit
        return AuditResults(found, self) if found else None

    def figure(
        self, name: str = "primary", labels: Mapping[str, str] | None = None, narrow: bool = False
    ) -> Figure:
        """Draws one of the report's figures, or the learning curves of any metric.

        Args:
          name: that of its file in the folder `figures`, or "curve-" and a metric's name.
          labels: your own words for arms, metrics and settings, by their names.
          narrow: draw it at the width of a paper's column.

        Returns:
          A new Matplotlib figure, which you may change and save.
        """
        own = paper.checked_labels(labels, paper.names_in(self))
        with figures.styled(narrow):
            return figures.named(figures.Subject(completed(self), own), name, self.audit)

    def write_paper(self, folder: Location, labels: Mapping[str, str] | None = None) -> None:
        """Writes vector figures, LaTeX tables and a methods paragraph, as `report --paper` does.

        Args:
          folder: where they go. Files of the same names are replaced.
          labels: your own words for arms, metrics and settings, by their names.
        """
        own = paper.checked_labels(labels, paper.names_in(self))
        paper.write(self, self._manifest, self.audit, own, pathlib.Path(folder))

    def summary(self) -> str:
        """Returns the text that `normpot study` prints: the tables and the verdict."""
        return wording.summary(self, self._manifest)

    def _repr_html_(self) -> str:
        return report.card(self, self._manifest)


class SuiteResults(_Shown):
    """The dictionary of a suite's `results.json`. Each entry of `studies` is a `StudyResults`.

    It has the same methods as those. Its tables hold the rows of all its studies, with a further
    column, `study`.
    """

    def __init__(self, folder: pathlib.Path) -> None:
        parts = {name: StudyResults(one.path) for name, one in suite.folders(folder).items()}
        super().__init__(StudyFolder(folder).read("results.json") | {"studies": parts})
        self.folder: pathlib.Path | None = folder.resolve()
        self._files = _read_all(folder, "*")

    def detach(self) -> None:
        """Takes all its files into memory, so that its folder can be deleted."""
        self.folder = None
        for study in self["studies"].values():
            study.detach()

    def save(self, folder: Location) -> None:
        """Writes the suite into a new or empty folder."""
        out = _empty(folder)
        for name, study in self["studies"].items():
            study.save(out / name)
        for name, content in self._files.items():
            files.write_atomically(out / name, content)

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name not in _TABLES:
            raise AttributeError(name)
        each = {key: getattr(study, name) for key, study in self["studies"].items()}
        return pd.concat(each, names=["study", None]).reset_index(0).reset_index(drop=True)

    def _checked(self, labels: Mapping[str, str] | None) -> dict[str, str]:
        names = (name for study in self["studies"].values() for name in paper.names_in(study))
        return paper.checked_labels(labels, [*self["studies"], *names])

    def figure(self, name: str = "primary", labels: Mapping[str, str] | None = None) -> Figure:
        """Draws the share of the gap to the yardstick that each arm closes, in each study."""
        if "gaps" not in self:
            raise InputError("this suite has no yardstick, and so no figure; ask one of `studies`")
        if name not in ("primary", "gaps"):
            raise unknown("figure of a suite:", name, ["gaps"])
        with figures.styled():
            return figures.gaps.shares(self, self._checked(labels))

    def write_paper(self, folder: Location, labels: Mapping[str, str] | None = None) -> None:
        """Writes `gaps.pdf`, and each study's files in a folder of its name."""
        own, out = self._checked(labels), pathlib.Path(folder)
        for name, study in self["studies"].items():
            known = paper.names_in(study)
            study.write_paper(out / name, {key: own[key] for key in own if key in known})
        if "gaps" in self:
            with figures.styled():
                files.write_atomically(
                    out / "gaps.pdf", figures.encoded(self.figure(labels=own), "pdf")
                )

    def summary(self) -> str:
        """Returns the text that `normpot study` prints."""
        return "\n\n".join(study.summary() for study in self["studies"].values())

    def _repr_html_(self) -> str:
        return "".join(study._repr_html_() for study in self["studies"].values())


def _empty(folder: Location) -> pathlib.Path:
    out = pathlib.Path(folder)
    if out.is_file() or any(out.glob("[!.]*")):
        raise InputError(f"{out} holds other files; choose a new or empty folder")
    return out


def load(folder: pathlib.Path) -> StudyResults | SuiteResults:
    """Opens a finished study or suite. It needs no plug-in, and writes nothing."""
    return SuiteResults(folder) if (folder / suite.MANIFEST).exists() else StudyResults(folder)
