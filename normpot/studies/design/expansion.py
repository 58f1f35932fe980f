"""Reads a study's arms, and expands them and its sweeps into the specs of its cells."""

import unicodedata
from collections.abc import Mapping
from typing import Any

from normpot.core import governance
from normpot.core.errors import InputError, brief, within
from normpot.core.parameters import flattened
from normpot.core.world import World
from normpot.studies.design import ranges
from normpot.studies.design.cells import CellSpec
from normpot.studies.design.reading import (
    as_table,
)
from normpot.studies.design.sweeps import Sweep, cell_name
from normpot.training.settings import MAX_RUNS, RunSettings, split

MAX_NAME = 200


def known_keys(world: World) -> list[str]:
    """Returns the names of the world's parameters and of its learners' settings."""
    learners = (agent.config for agent in world.players.agents.values())
    return [name for config in (world.config, *learners) for name in config.names()]


def setting_names(world: World) -> list[str]:
    """Returns the dotted names of all that a study can set in a world, beside the run settings.

    Args:
      world: the study's world.

    Returns:
      The names of its parameters, its learners' settings and the institutions' parameters.
    """
    return [*known_keys(world), *governance.known_keys()]


def dotted(table: Mapping[str, Any]) -> dict[str, Any]:
    """Spells nested parameters with dots. `evaluate` stays a table of its own."""
    flat = flattened({key: value for key, value in table.items() if key != "evaluate"})
    if "evaluate" in table:
        own = table["evaluate"]
        flat["evaluate"] = flattened(own) if isinstance(own, dict) else own
    return flat


def with_ranges(table: Mapping[str, Any], world: World) -> dict[str, Any]:
    """Returns a table of settings with dotted keys, and with its ranges gathered."""
    return ranges.gathered(dotted(table), setting_names(world))


def read_arms(document: Mapping[str, Any], world: World) -> dict[str, dict[str, Any]]:
    """Checks the arms' names, and returns each one's settings."""
    with within("arms"):
        arms = as_table(document.get("arms", {}))
        if not arms:
            raise InputError("there are none; add tables such as [arms.treatment]")
    looks: dict[str, str] = {}
    found = {}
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
            governance.check_names(as_table(values))
            for key, value in values.items():
                nested = any(known.startswith(f"{key}.") for known in known_keys(world))
                if isinstance(value, dict) and key != "evaluate":
                    nested = (
                        nested or governance.owns(f"{key}.") or bool(value.keys() & ranges.KEYS)
                    )
                if key == "set":
                    raise InputError(f"it has no table `set`; put those keys under [arms.{name}]")
                if isinstance(value, dict) and key.lower() != "evaluate" and not nested:
                    raise InputError(
                        f"{brief(key)} is read as a table inside it; if the dot is part of the "
                        f'name, put the name in quotes: [arms."{name[:60]}.{key[:60]}"]'
                    )
            if not name.strip() or len(name) > MAX_NAME or any(char < " " for char in name):
                raise InputError(f"a name must be one line of 1 to {MAX_NAME} characters")
            found[name] = with_ranges(values, world)
    return found


def specs_of(
    world: World,
    common: Mapping[str, Any],
    arms: Mapping[str, dict[str, Any]],
    sweeps: list[tuple[Sweep, dict[str, Any]]],
) -> dict[str, CellSpec]:
    """Expands the arms, and then the sweeps, each of which comes with its table."""
    grids: list[tuple[CellSpec, Sweep]] = [
        (CellSpec(arm, f"arm {brief(arm)}", {**common, **values}, {}), Sweep({}, [], []))
        for arm, values in arms.items()
    ]
    for number, (sweep, table) in enumerate(sweeps, start=1):
        fixed = {key: table[key] for key in table if key != "arms"}
        grids += [
            (CellSpec(arm, f"sweep {number}", {**common, **arms[arm], **fixed}, {}), sweep)
            for arm in sweep.arms
        ]
    runs = 0  # They are counted before anything is expanded, to refuse a vast sweep at once.
    for spec, sweep in grids:
        with within(spec.place):
            if "seeds" in sweep.values:
                raise InputError(
                    "seeds is a count, such as seeds = 5; first_seed says where they start"
                )
            fixed = dict(spec.changed({}, without=(*sweep.values, "evaluate")).values)
            runs += RunSettings.of(split(world, fixed)[0]).seeds * sweep.size
        if runs > MAX_RUNS:
            raise InputError(f"it expands to over {MAX_RUNS:,} runs; use fewer seeds or values")
    every = [
        (cell_name(spec.arm, point) if point else spec.arm, spec.changed(point), point)
        for spec, sweep in grids
        for point in sweep.points
    ]
    names, specs = {name for name, *_ in every}, dict[str, CellSpec]()
    for name, spec, point in every:
        # In a sweep, an arm that is swept too stands for its cell at the same point.
        seen = {arm: own if (own := cell_name(arm, point)) in names else arm for arm in arms}
        first = specs.setdefault(name, spec := spec._replace(arms=seen))
        if first is not spec and first.cell(name, world) != spec.cell(name, world):
            raise InputError(
                f"{spec.place}: two different cells are called {brief(name)}; write what sets "
                "this sweep apart as a list, such as first_seed = [100]"
            )
    return specs
