"""Builds `report.html` and the figures from `results.json` and the manifest alone."""

import base64
import pathlib
from collections.abc import Iterator, Mapping
from typing import Any

import jinja2
from matplotlib.figure import Figure

from normpot import files, text
from normpot.errors import InputError
from normpot.registry import get_world
from normpot.studies import figures, statistics, wording
from normpot.studies.folder import StudyFolder
from normpot.studies.wording import Results
from normpot.world import World

_MOST_POINTS = 100  # A larger sweep of one parameter gets its table only.
_MOST_LABELS = 12
_MOST_CURVES = 3  # A world with more gets a panel for each, in place of a figure for each.


def _engine_gaps(results: Results) -> dict[str, dict[str, Any]]:
    gaps = {}
    for arm in results["main_arms"]:
        scores = results["cells"][arm]["score_by_engine"]
        if len(scores) == 2 and scores["lua"]:
            differences = [lua - jax for lua, jax in zip(scores["lua"], scores["jax"], strict=True)]
            series = scores | {"gap": differences}
            gaps[arm] = {name: statistics.estimate(one)._asdict() for name, one in series.items()}
    return gaps


def _figures(results: Results, world: World) -> Iterator[tuple[str, Figure]]:
    painter = figures.Painter(results, world)
    if len(world.curves) <= _MOST_CURVES:
        for metric in world.curves if painter.followed else ():
            yield f"curve-{metric}", painter.curves(metric, painter.main_panels(), same_scale=False)
    else:
        pair = [arm for arm in map(results["contrasts"][0].get, "ab") if arm in painter.followed]
        if len(pair) == 2 < len(painter.followed):
            yield "curves-primary", painter.overview(pair)
        if painter.followed:
            yield "curves", painter.overview(painter.followed)
    areas = [f"{world.curves[0]}_auc"] if painter.followed == painter.arms else world.curves[:1]
    yield "final", painter.by_arm(list(dict.fromkeys([world.score, *areas, *world.curves[1:]])))
    if world.groups:
        scores = [f"{world.score}_{group}" for group in world.groups_and_worst]
        yield "groups", painter.by_arm(scores, same_scale=True)
    if world.reward_parts:
        yield "reward-parts", painter.reward_parts()
    shares = [name for names in world.by_seed.values() for name in names]
    for place, arm in enumerate(painter.followed, start=1):
        if any(results["arms"][arm][name]["mean"] is not None for name in shares):
            yield f"by-seed-{place}", painter.by_seed(arm)
    if gaps := _engine_gaps(results):
        yield "engine-gap", painter.engine_gap(list(gaps))
    for number, sweep in enumerate(results["sweeps"], start=1):
        points = sweep["points"]
        if len(sweep["parameters"]) == 1 and len(points) <= _MOST_POINTS:
            yield f"sweep-{number}-effect", painter.sweep_strips(sweep)
            if world.sweep_columns and 2 < len(points) <= _MOST_LABELS:
                yield f"sweep-{number}-lines", painter.sweep_lines(sweep)
        elif points[0]["effect"]:
            for place, figure in enumerate(painter.effect_maps(sweep), start=1):
                yield f"sweep-{number}-effect-map-{place}", figure
        panels = [
            (", ".join(f"{key}={value}" for key, value in point["values"].items()), point["arms"])
            for point in points
        ]
        yield f"sweep-{number}-curves", painter.curves(world.score, panels)


def _page(folder: StudyFolder, results: Results, manifest: Mapping[str, Any]) -> str:
    world, images = get_world(results["world"]), {}
    with figures.styled():
        for name, figure in _figures(results, world):
            drawn = {kind: figures.encoded(figure, kind) for kind in ("svg", "png")}
            for kind, content in drawn.items():
                files.write_atomically(folder.path / "figures" / f"{name}.{kind}", content)
            images[name] = f"data:image/svg+xml;base64,{base64.b64encode(drawn['svg']).decode()}"
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(pathlib.Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"number": text.number, "interval": text.interval}
    return templates.get_template("report.html.jinja").render(
        results=results,
        manifest=manifest,
        world=world,
        images=images,
        wording=wording,
        cautions=wording.cautions(results, manifest),
        gaps=_engine_gaps(results),
    )


def build(folder: StudyFolder) -> dict[str, Any]:
    """Returns the results that it reported."""
    results, manifest = folder.read("results.json"), folder.read("study.json")
    if missing := {"world", "arms", "cells", "contrasts", "sweeps"} - set(results):
        raise InputError(
            f"{folder.path / 'results.json'} lacks {min(missing)}; run the study again"
        )
    if "command" not in manifest:
        raise InputError(f"the study in {folder.path} was interrupted; run it again")
    files.write_atomically(folder.path / "report.html", _page(folder, results, manifest))
    return results
