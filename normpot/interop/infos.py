"""What the adapters put in `info` after a step."""

from typing import Any

from normpot.engines.lab2d import events
from normpot.evaluation.scenarios import Scenario

Info = dict[str, Any]

_PLAYER_FIELDS = ("player_index", "player", "source", "target")


def _event(name: str, fields: dict[str, Any]) -> dict[str, Any]:
    """Lua counts players from 1, and the adapters from 0."""
    seats = {field: fields[field] - 1 for field in _PLAYER_FIELDS if field in fields}
    return {"name": name} | fields | seats


def after_step(env: Scenario) -> list[Info]:
    """Returns each seat's `reward_parts`, and the `events` of the whole world.

    Gymnasium's vector environments merge dictionaries key by key and take an array's type from the
    first value. So the parts are always the same floats, and the events are one tuple.
    """
    happened = tuple(_event(name, fields) for name, fields in events.decoded(env))
    return [{"reward_parts": parts, "events": happened} for parts in env.reward_parts()]
