"""The shapes of the JSON files that a study reads again when it resumes."""

from typing import Any, NotRequired

import pydantic
from typing_extensions import TypedDict  # Pydantic refuses Python 3.11's own.

from normpot.core.registry import get_world
from normpot.studies.jobs import UNMEASURED, Job

_Metrics = dict[str, pydantic.FiniteFloat | None]


class _Episode(TypedDict):
    group: str
    metrics: _Metrics


class _Player(TypedDict):
    seat: int
    metrics: _Metrics


class _Evaluation(TypedDict):
    players: NotRequired[list[_Player]]
    metrics: _Metrics
    episodes: list[_Episode]


class _Run(TypedDict):
    curve: list[dict[str, Any]]
    evaluations: dict[str, _Evaluation]


class _Design(TypedDict):
    arms: dict[str, list[str | int]]
    contrasts: list[list[str]]


class _Manifest(TypedDict):
    design: _Design
    seeds: dict[str, int]
    extended: bool
    versions: list[dict[str, str]]
    rebuilt: NotRequired[bool]
    plugins: NotRequired[dict[str, str]]
    data: NotRequired[dict[str, dict[str, str]]]
    # Once there are results:
    command: NotRequired[str]
    text: NotRequired[str]
    defaults: NotRequired[dict[str, Any]]


_RUN = pydantic.TypeAdapter(_Run)
_MANIFEST = pydantic.TypeAdapter(_Manifest)
_POINT = pydantic.TypeAdapter(_Metrics)


def check_manifest(content: dict[str, Any]) -> None:
    """Raises `ValueError` unless this is the content of a `study.json`."""
    _MANIFEST.validate_python(content, strict=True)
    if set(content["seeds"]) - set(content["design"]["arms"]):
        raise ValueError("it has seeds for an arm that it lacks")
    if len({key in content for key in ("command", "text", "defaults")}) > 1:
        raise ValueError("it has only a part of its command")


def check_run(job: Job, content: dict[str, Any]) -> None:
    """Raises `ValueError` unless this is the content of that job's `run.json`."""
    _RUN.validate_python(content, strict=True)
    world = get_world(job.recipe.world)
    if len(content["curve"]) != job.recipe.curve_points:
        raise ValueError("its curve has the wrong number of points")
    for point in content["curve"]:
        if not isinstance(point.get("steps"), int):
            raise ValueError("a point of its curve has no steps")
        if not isinstance(point.get(UNMEASURED), str):
            _POINT.validate_python(point, strict=True)
            if UNMEASURED in point or world.score not in point:
                raise ValueError("a point of its curve lacks a metric")
            if (reference := world.measures.reference) and point.get(reference.gap) is None:
                raise ValueError(f"a point of its curve has no {reference.gap}")
    for name, evaluation in content["evaluations"].items():
        if world.score not in evaluation["metrics"]:
            raise ValueError(f"{name} has no {world.score}")
        if str(len(evaluation["episodes"])) not in name.split("-"):
            raise ValueError(f"{name} has the wrong number of episodes")
