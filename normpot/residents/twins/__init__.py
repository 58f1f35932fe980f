"""Scripts for the stock substrates that have a twin. They know the whole map, as no learner does.

Each takes a twin and its state, and returns int32[P]: what it would do in every seat.
"""

from collections.abc import Callable
from typing import Any

import jax

from normpot.engines.grid.state import State
from normpot.engines.grid.twin import Twin
from normpot.residents.twins import common, foraging, meeting, painting

_LEVELS: dict[str, dict[str, Callable[[Any, State], jax.Array]]] = (
    foraging.SCRIPTS | meeting.SCRIPTS | painting.SCRIPTS
)


def play(name: str, twin: Twin, state: State) -> jax.Array:
    """Returns the actions of the script with this name."""
    return (common.SCRIPTS | _LEVELS[twin.blueprint.settings["levelName"]])[name](twin, state)
