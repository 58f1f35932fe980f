"""Checks what a study file says, and expands it into cells and contrasts."""

import dataclasses
import itertools
import math
import pathlib
import unicodedata
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from normpot.core import governance, registry
from normpot.core.errors import InputError, brief, unknown
from normpot.core.keys import fingerprint
from normpot.core.parameters import flattened
from normpot.core.population import ARM
from normpot.core.registry import get_world
from normpot.core.world import World
from normpot.evaluation import governed, members
from normpot.studies.design import contrasts, links, trends
from normpot.studies.design.contrasts import Contrast as Contrast
from normpot.studies.design.reading import FROM_PYTHON, Source, as_text, parsed, read, within
from normpot.studies.design.settings import MAX_RUNS, Cell, RunSettings, split
from normpot.studies.design.trends import Trend

FORMAT_VERSION = 1
MAX_NAME = 200
_SECTIONS = ("format_version", "title", "world", "set", "arms", "sweeps", "primary", "contrasts")


class Sweep(NamedTuple):
    values: dict[str, list[Any]]  # Of each swept parameter.
    points: list[dict[str, Any]]
    arms: list[str]
    trends: tuple[Trend, ...] = ()

    def effect(self, primary: Contrast) -> Contrast | None:
        """It is the primary contrast, or else that metric between the first two arms."""
        if set(primary[:2]) <= set(self.arms):
            return primary
        a, *others = self.arms
        return Contrast(a, others[0], primary.metric) if others else None


@dataclasses.dataclass(frozen=True)
class Study:
    text: str
    document: dict[str, Any]  # The same as data, with nested parameters under dotted keys.
    overrides: dict[str, Any]
    title: str
    world: World
    arms: dict[str, dict[str, Any]]  # Each with its own settings.
    cells: dict[str, Cell]  # The arms, then the sweeps' cells.
    sweeps: list[Sweep]
    primary: Contrast
    secondary: list[Contrast]
    default_engine: str | None  # Where cells that name no evaluation_engine are evaluated.
    # For the contrasts that have one: the least difference that would matter.
    margins: dict[Contrast, float] = dataclasses.field(default_factory=dict)

    @property
    def plugins(self) -> dict[str, str]:
        """The digest of each plug-in that its results depend on, by the plug-in's name."""
        found = registry.plugins_of(self.world.name, metrics=True)
        for cell in self.cells.values():
            found |= dict(cell.experiment.plugins)
            found |= registry.plugins_of(self.world.name, governance=cell.config.governance)
            found |= members.plugins_of(self.world, cell.config.seating.background)
        return dict(sorted(found.items()))

    @property
    def needs_smoke_test(self) -> bool:
        starts = (cell.experiment.start for cell in self.cells.values())
        return bool(self.plugins) or any(start and start.checkpoint for start in starts)

    def is_paired_in(self, sweep: Sweep, trend: Trend) -> bool:
        a, b = (cell_name(arm, sweep.points[0]) for arm in (trend.a, trend.b or trend.a))
        return self.is_paired(Contrast(a, b, trend.metric))

    def is_paired(self, contrast: Contrast) -> bool:
        """Runs with one seed start from the same weights and are evaluated on the same episodes."""
        return self.cells[contrast.a].seeds == self.cells[contrast.b].seeds


def spelled(value: Any) -> str:
    """Writes a value as a study file would."""
    if isinstance(value, list | tuple):
        value = f"[{', '.join(map(spelled, value))}]"
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = str(value).lower() if isinstance(value, bool) else " ".join(str(value).split())
    return text if len(text) <= 40 else f"{text[:20]}…{fingerprint(text)[:6]}"


def cell_name(arm: str, point: Mapping[str, Any]) -> str:
    return f"{arm} ({', '.join(f'{key}={spelled(value)}' for key, value in point.items())})"


def _table(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"must be a table of keys and values, not {brief(value)}")
    return value


def _tables(document: Mapping[str, Any], key: str) -> list[dict[str, Any]]:
    found = document.get(key, [])
    with within(key):
        return [_table(entry) for entry in (found if isinstance(found, list) else [found])]


def _with_trends(
    sweep: Sweep, given: object, primary: Contrast, cells: Mapping[str, Cell], world: World
) -> Sweep:
    effect = sweep.effect(primary) or (sweep.arms[0], None, primary.metric)
    named = trends.read(given, sweep.values, sweep.arms, effect, world.measures.study_metrics)
    for trend in named:
        names = itertools.product((trend.a, trend.b or trend.a), sweep.points)
        own = [cells[cell_name(arm, point)] for arm, point in names]
        contrasts.check_recorded([trend.metric], own, cells, world)
    return sweep._replace(trends=tuple(named))


def _known_keys(world: World) -> list[str]:
    learners = (agent.config for agent in world.players.agents.values())
    return [name for config in (world.config, *learners) for name in config.names()]


def _dotted(table: Mapping[str, Any]) -> dict[str, Any]:
    """Spells nested parameters with dots. `evaluate` stays a table of its own."""
    flat = flattened({key: value for key, value in table.items() if key != "evaluate"})
    if "evaluate" in table:
        own = table["evaluate"]
        flat["evaluate"] = flattened(own) if isinstance(own, dict) else own
    return flat


def _arms(document: Mapping[str, Any], world: World) -> dict[str, dict[str, Any]]:
    with within("arms"):
        arms = _table(document.get("arms", {}))
        if not arms:
            raise InputError("there are none; add tables such as [arms.treatment]")
    looks: dict[str, str] = {}
    for name, values in arms.items():
        with within(f"arm {brief(name)}"):
            visible = (
                c for c in unicodedata.normalize("NFKC", name) if unicodedata.category(c) != "Cf"
            )
            if (other := looks.setdefault(" ".join("".join(visible).split()), name)) != name:
                raise InputError(
                    f"it differs from {brief(other)} only in spaces or in characters that look "
                    "the same; rename one, or join their settings"
                )
            governance.check_names(_table(values))
            for key, value in values.items():
                nested = any(known.startswith(f"{key}.") for known in _known_keys(world))
                if isinstance(value, dict) and key != "evaluate":
                    nested = nested or governance.owns(f"{key}.")
                if key == "set":
                    raise InputError(f"it has no table `set`; put those keys under [arms.{name}]")
                if isinstance(value, dict) and key.lower() != "evaluate" and not nested:
                    raise InputError(
                        f"{brief(key)} is read as a table inside it; if the dot is part of the "
                        f'name, put the name in quotes: [arms."{name[:60]}.{key[:60]}"]'
                    )
            if not name.strip() or len(name) > MAX_NAME or any(char < " " for char in name):
                raise InputError(f"a name must be one line of 1 to {MAX_NAME} characters")
    return {name: _dotted(values) for name, values in arms.items()}


def _axes(table: dict[str, Any], arms: Mapping[str, Any]) -> tuple[dict[str, list[Any]], list[str]]:
    """Returns a sweep's lists, and the arms that it applies to."""
    chosen = table.get("arms", list(arms))
    if not isinstance(chosen, list) or not chosen:
        raise InputError(f"arms must be a list of the arms' names, not {brief(chosen)}")
    for arm in chosen:
        if not isinstance(arm, str) or arm not in arms:
            raise unknown("arm", arm, arms)
    axes = {key: value for key, value in table.items() if key != "arms" and isinstance(value, list)}
    if not axes:
        raise InputError("nothing is swept; give a parameter a list, such as enforcement = [0, 1]")
    for key, values in axes.items():
        if not values or len(set(map(spelled, values))) < len(values):
            raise InputError(f"{key} must list one or more different values")
    for key in table:
        if any(arms[arm].get(key) != arms[chosen[0]].get(key) for arm in chosen):
            raise InputError(f"it sets {key}, in which its arms differ; sweep each arm apart")
    return axes, list(dict.fromkeys(chosen))


def _count_runs(world: World, values: Mapping[str, Any], axes: Mapping[str, list[Any]]) -> int:
    if "seeds" in axes:
        raise InputError("seeds is a count, such as seeds = 5; first_seed says where they start")
    fixed = {key: values[key] for key in values if key not in (*axes, "evaluate")}
    run_values = split(world, fixed)[0]
    return RunSettings.of(run_values).seeds * math.prod(map(len, axes.values()))


def _as_studied(world: World, values: dict[str, Any]) -> dict[str, Any]:
    """An agent that learns as it plays is followed through that life, not tested in a second."""
    agent = values.get("agent", world.agents[0])
    if world.measures.within_episode and not values.get("policy") and agent in list(world.policies):
        return values | {"policy": agent}
    return values


def _cell(name: str, world: World, values: dict[str, Any], arms: Collection[str]) -> Cell:
    if isinstance(start := values.get("continue_from"), str) and start in arms:
        values["continue_from"] = ARM + start
    changes = values.pop("evaluate", {})
    cell = Cell.of(name, world, _as_studied(world, values))
    with within("evaluate"):
        return cell.tried_with(changes) if _table(changes) else cell


def _expand(source: str, text: str, document: dict[str, Any], overrides: dict[str, Any]) -> Study:
    top_level = [*_SECTIONS, *RunSettings.names()]
    for key in document:
        if key != key.lower() and key.lower() in top_level:
            raise unknown("key", key, top_level)
        if key not in top_level:
            raise InputError(
                f"{unknown('key', key, top_level)} "
                "(parameters of the world and the learner go under [set])"
            )
    if document.get("format_version", FORMAT_VERSION) != FORMAT_VERSION:
        raise InputError(
            f"format_version must be {FORMAT_VERSION}; a later one needs a newer normpot"
        )
    if "world" not in document:
        raise InputError('world is missing; add a line such as world = "normative_harvest"')
    world = get_world(document["world"])
    arms, overrides = _arms(document, world), _dotted(overrides)
    with within("set"):
        document["set"] = _dotted(_table(document.get("set", {})))
    named_trends = [table.pop(trends.KEY, False) for table in _tables(document, "sweeps")]
    document["sweeps"] = [_dotted(table) for table in _tables(document, "sweeps")]
    common = {key: value for key, value in document.items() if key not in _SECTIONS}
    with within("set"):
        common |= document["set"]
        split(world, common)
    with within("--set"):
        split(world, overrides)
        for key in overrides:
            if all(key in values for values in arms.values()):
                raise InputError(f"every arm sets {key} itself; change it in a copy of the file")
    common |= overrides

    # Runs are counted before anything is expanded, so that a vast sweep is refused at once.
    grids: list[tuple[str, str, dict[str, Any], dict[str, list[Any]]]] = [
        (f"arm {brief(arm)}", arm, common | values, {}) for arm, values in arms.items()
    ]
    swept = []
    for number, table in enumerate(document["sweeps"], start=1):
        with within(place := f"sweep {number}"):
            axes, chosen = _axes(table, arms)
        fixed = {key: table[key] for key in table if key != "arms"}
        grids += [(place, arm, common | arms[arm] | fixed, axes) for arm in chosen]
        swept.append((axes, chosen))
    runs = 0
    for place, _, values, axes in grids:
        with within(place):
            runs += _count_runs(world, values, axes)
        if runs > MAX_RUNS:
            raise InputError(f"it expands to over {MAX_RUNS:,} runs; use fewer seeds or values")

    sweeps = [Sweep(axes, _points(axes), chosen) for axes, chosen in swept]
    cells: dict[str, Cell] = {}
    default_engine, points = None, {}
    for place, arm, values, axes in grids:
        for point in _points(axes):
            name = cell_name(arm, point) if point else arm
            points[name] = point
            with within(place):
                cell = _cell(name, world, values | point, arms)
                if cells.setdefault(name, cell) != cell:
                    raise InputError(
                        f"two different cells are called {brief(name)}; write what sets this "
                        "sweep apart as a list, such as first_seed = [100]"
                    )
            if "evaluation_engine" not in values:
                default_engine = cell.engine

    if any(cell.config.governance or cell.experiment.config.governance for cell in cells.values()):
        configs = (one for cell in cells.values() for one in (cell.experiment.config, cell.config))
        world = governed.with_accounts(world, configs)

    # In a sweep, an arm that is swept too stands for its cell at the same point.
    seen_from = {
        name: {arm: own if (own := cell_name(arm, point)) in cells else arm for arm in arms}
        for name, point in points.items()
    }
    cells = links.linked(cells, seen_from)

    with within("primary"):
        if "primary" not in document:
            raise InputError(
                "it is missing; name the main contrast under [primary]: a, b and metric"
            )
        first = _table(document["primary"])
    primary, secondary, margins = contrasts.read(
        first, _tables(document, "contrasts"), cells, world
    )
    for number, (sweep, given) in enumerate(zip(sweeps, named_trends, strict=True)):
        with within(f"sweep {number + 1}"), within(trends.KEY):
            sweeps[number] = _with_trends(sweep, given, primary, cells, world)
    return Study(
        text=text,
        document=document,
        overrides=overrides,
        title=str(document.get("title", pathlib.Path(source).stem)),
        world=world,
        arms=arms,
        cells=cells,
        sweeps=sweeps,
        primary=primary,
        secondary=secondary,
        default_engine=default_engine,
        margins=margins,
    )


def _points(axes: Mapping[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def of_document(
    name: str, document: Mapping[str, Any], overrides: Mapping[str, Any] | None
) -> Study:
    return _expand(name, text := as_text(document), parsed(text), dict(overrides or {}))


def load(source: Source, overrides: Mapping[str, Any] | None = None) -> Study:
    """Reads a preset's name, a study file, or a dictionary with the content of one.

    `overrides` act as if they stood under [set].
    """
    name, text, document = read(source)
    with within(name):
        if "studies" in document:
            raise InputError("it holds several studies; run it with normpot.run_study")
        return _expand(
            "study" if name == FROM_PYTHON else name, text, document, dict(overrides or {})
        )
