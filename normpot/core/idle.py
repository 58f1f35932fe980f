"""Settings that can have no effect. For one whose switch is off, see `parameter(needs=)`."""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any

# What takes the focal seats, if it is no script or learner with a name. "" is unknown.
CHECKPOINT = "a checkpoint"
OWN_AGENT = "an agent of your own"


@dataclasses.dataclass(frozen=True)
class Idle:
    """While `holds(config, context)`, each setting in `names` acts as it would at its default.

    `reason` completes "NAME does nothing ...", and may quote `{config}` and `{context}`. The
    context of a world is the name of what takes its focal seats; that of a learner is a `Training`.
    """

    names: tuple[str, ...]
    reason: str
    holds: Callable[[Any, Any], object]


def reasons(config: Any, context: object) -> dict[str, str]:
    """Returns the idle settings of a world or a learner, each with a reason."""
    rows = (row for row in config.IDLE if row.holds(config, context))
    return dict(config.idle_parameters()) | {
        name: row.reason.format(config=config, context=context)
        for row in rows
        for name in row.names
    }


def sentences(idle: dict[str, str], given: Iterable[str]) -> list[str]:
    """Returns a warning for each of the `given` settings that has a reason in `idle`."""
    return [f"{name} does nothing {idle[name]}." for name in given if name in idle]
