"""A study's CSV files: a row for each episode, run, point of a curve, and focal player."""

import csv
import io
import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from normpot.studies.design.settings import Cell
from normpot.studies.results.runs import finished, run_values
from normpot.studies.running.records import Record, curve_of, evaluation_of
from normpot.studies.study import Study

_LABELS = ("arm", "cell", "seed")
_RESERVED = (*_LABELS, "steps", "player")


class _Run(NamedTuple):
    cell: Cell
    seed: int
    record: Record
    labels: list[object]  # Its arm, cell and seed, and the value of each swept parameter.


def inert(text: str) -> str:
    """Returns the text with a quote in front if a spreadsheet would run it as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _field(value: object) -> object:
    if isinstance(value, tuple | list | dict):
        return json.dumps(value, ensure_ascii=False)
    return inert(value) if isinstance(value, str) else value


def as_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(map(_field, header))
    writer.writerows(map(_field, row) for row in rows)
    return buffer.getvalue()


def _apart_from(taken: Collection[str], name: str, prefix: str) -> str:
    while name in taken:
        name = f"{prefix}.{name}"
    return name


def _settings(cell: Cell) -> dict[str, object]:
    """Returns every value that holds in a cell, given or not, by its key in a study file."""
    experiment = cell.experiment
    learner = {"agent": experiment.agent, **experiment.learner.as_dict()}
    if experiment.policy not in (
        None,
        experiment.agent,
    ):  # Nothing learns, so defaults would mislead.
        learner = {key: value for key, value in learner.items() if key in cell.given}
    return {
        **cell.given,
        **learner,
        **experiment.config.as_dict(),
        **{f"evaluate.{key}": value for key, value in cell.config.as_dict().items()},
        "evaluate": cell.eval_changes,
        "policy": experiment.policy,
        "first_seed": cell.seeds.start,
        "steps": experiment.steps,
        "training_engine": experiment.engine,
        "evaluation_engine": cell.engine,
        "evaluation_episodes": cell.episodes,
        "curve_points": experiment.curve_points,
        "curve_episodes": experiment.curve_episodes,
    }


def _swept(study: Study) -> list[str]:
    """Returns the keys that are swept or tuned."""
    spaces = study.tuning.spaces.values() if study.tuning else ()
    tables = [*(sweep.values for sweep in study.sweeps), *spaces]
    return list(dict.fromkeys(key for table in tables for key in table))


def _runs(study: Study, records: Mapping[str, Record]) -> Iterator[_Run]:
    swept = _swept(study)
    for name, cell in study.cells.items():
        arm, settings = study.specs[name].arm, _settings(cell)
        values = [settings.get(key) for key in swept]
        for seed, record in finished(cell, records).items():
            yield _Run(cell, seed, record, labels=[arm, name, seed, *values])


def _header(study: Study, own: Sequence[str], metrics: Sequence[str]) -> list[str]:
    """A parameter has the same column in every file, and yields its name to any metric."""
    taken = {*_RESERVED, *study.world.measures.study_metrics}
    parameters = [_apart_from(taken, key, prefix="set") for key in _swept(study)]
    columns = [_apart_from(_RESERVED, name, prefix="metric") for name in metrics]
    return [*_LABELS, *parameters, *own, *columns]


def _episodes_table(study: Study, runs: Sequence[_Run]) -> str:
    measures, rows = study.world.measures, []
    for cell, seed, record, _ in runs:
        for number, episode in enumerate(evaluation_of(cell, record)["episodes"]):
            values = map(episode["metrics"].get, measures.metrics)
            rows.append([cell.name, seed, cell.engine, number, episode["group"], *values])
    group = measures.groups.by if measures.groups else "group"
    return as_csv(["arm", "seed", "engine", "episode", group, *measures.metrics], rows)


def _runs_table(study: Study, runs: Sequence[_Run]) -> str:
    metrics, rows = list(dict.fromkeys(study.world.measures.study_metrics)), []
    for run in runs:
        values = run_values(study.world, run.cell, run.record)
        rows.append([*run.labels, *map(values.get, metrics)])
    return as_csv(_header(study, [], metrics), rows)


def _curves_table(study: Study, runs: Sequence[_Run]) -> str:
    metrics = list(study.world.metrics)
    rows = (
        [*run.labels, point["steps"], *map(point.get, metrics)]
        for run in runs
        if not run.cell.eval_overrides  # The curve was measured under the parameters of training.
        for point in curve_of(run.cell, run.record)
    )
    return as_csv(_header(study, ["steps"], metrics), rows)


def _players_table(study: Study, runs: Sequence[_Run]) -> str:
    players = [
        (run, player) for run in runs for player in evaluation_of(run.cell, run.record)["players"]
    ]
    measured = {"net_return"}.union(*(player["metrics"] for _, player in players))
    metrics = [name for name in study.world.metrics if name in measured]
    metrics += ["transfer"] * ("minted" in study.world.metrics and "transfer" not in metrics)
    rows = (
        [*run.labels, player["seat"], *map(player["metrics"].get, metrics)]
        for run, player in players
    )
    return as_csv(_header(study, ["player"], metrics), rows)


def every(study: Study, records: Mapping[str, Record]) -> dict[str, str]:
    """Returns the text of each file by its name, from what is stored of each run, by its name."""
    runs = list(_runs(study, records))
    return {
        "episodes.csv": _episodes_table(study, runs),
        "runs.csv": _runs_table(study, runs),
        "curves.csv": _curves_table(study, runs),
        "players.csv": _players_table(study, runs),
    }
