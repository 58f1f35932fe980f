"""What `results.json` says about its world, so that a report needs no plug-in."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from normpot.core import registry
from normpot.core.measures import Groups, Layout, Measures, Metric, Reference
from normpot.core.world import World

KEY = "about_world"
Stored = dict[str, Any]


class WorldDescription(NamedTuple):
    name: str
    measures: Measures  # Without its scorer.
    engines: tuple[str, ...]
    agents: tuple[str, ...]
    online_agents: tuple[str, ...]  # They are scored on the episodes that they learn in.


def _as_json(value: object) -> Any:
    """Turns records into objects, tuples into lists, and infinite limits into None."""
    if isinstance(value, Metric | Reference | Groups):
        value = value._asdict()
    elif isinstance(value, Layout | Measures):
        names = [field.name for field in dataclasses.fields(value) if field.name != "scorer"]
        value = {name: getattr(value, name) for name in names}
    if isinstance(value, Mapping):
        return {key: _as_json(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [_as_json(item) for item in value]
    return None if isinstance(value, float) and math.isinf(value) else value


def describe(world: World) -> Stored:
    """Returns the JSON that results keep under `KEY`."""
    return {
        "measures": _as_json(world.measures),
        "engines": _as_json(world.engines),
        "agents": list(world.agents),
        "online_agents": [name for name, agent in world.players.agents.items() if agent.online],
    }


def _with_tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_tuples(item) for key, item in value.items()}
    return tuple(value) if isinstance(value, list) else value


def _measures(stored: Stored) -> Measures:
    metrics = {
        name: Metric(**{key: value for key, value in one.items() if value is not None})
        for name, one in stored["metrics"].items()
    }
    parts: Stored = {
        "metrics": metrics,
        "layout": Layout(**stored["layout"]),
        "reference": stored["reference"] and Reference(**stored["reference"]),
        "groups": stored["groups"] and Groups(**stored["groups"]),
    }
    return Measures(**stored | parts)


def world_of(results: Mapping[str, Any]) -> WorldDescription:
    """Returns the world as the results describe it. The earliest hold only its name."""
    name = results["world"]
    stored = _with_tuples(results[KEY] if KEY in results else describe(registry.WORLDS[name]))
    return WorldDescription(name, **stored | {"measures": _measures(stored["measures"])})
