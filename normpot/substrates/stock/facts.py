"""The facts of a stock substrate: its avatars', its level's, and those of a user's own config."""

import functools

from normpot.core import facts
from normpot.core.errors import InputError
from normpot.core.facts import Fact
from normpot.engines.lab2d import stock
from normpot.substrates.stock.config import StockConfig
from normpot.substrates.stock.levels import TABLES, Table
from normpot.substrates.stock.twin_config import TwinConfig

# Those without a source are from the probe of the players.
_FACING = {"facing": Fact("0 north, 1 east, 2 south, 3 west.")}
_FROZEN = {"frozen": Fact("It is on the map but cannot move.")}
_BY_COMPONENT = {
    "Zapper": {
        "fired": Fact("It fired a zap."),
        "zapped": Fact(
            "The row's zap hit the column.", "zap", player="source", other="target", dtype=bool
        ),
    },
    "GraduatedSanctionsMarking": {
        "removed": Fact(
            "The row's zap removed the column, who was marked by an earlier one.",
            "removal_due_to_sanctioning",
            player="source",
            other="target",
            dtype=bool,
        )
    },
}


def level_of(config: StockConfig) -> str | None:
    """Returns Melting Pot's name for the level; None for a user's own Lua."""
    settings = config.recipe.example
    return None if "componentFolder" in settings else str(settings["levelName"])


def of(config: StockConfig) -> Table:
    """Returns the facts that this substrate has beyond the common ones."""
    return dict(_of(config.ungoverned.unseated))


@functools.lru_cache(maxsize=256)
def _of(config: StockConfig) -> Table:
    parts = list(stock.components(config.recipe.example))
    arguments = {part["component"]: part.get("kwargs", {}) for part in reversed(parts)}
    has_twin, level = isinstance(config, TwinConfig), level_of(config)
    table = _FACING | (_FROZEN if config.CAN_FREEZE else {})
    for kind, own in _BY_COMPONENT.items():
        table |= own if kind in arguments else {}
    for name, fact in (TABLES[level](arguments) if level in TABLES else {}).items():
        # An edited config may have lost the twin or the component that a fact is read from.
        if (
            fact.attribute.split(".")[0] in arguments
            if fact.attribute
            else fact.sources or has_twin
        ):
            table[name] = fact
    users = facts.checked(config.recipe.config.get("facts", {}))
    if taken := [name for name in users if name in table]:
        raise InputError(f"the fact {taken[0]} is one that normpot makes; give it another name")
    return table | users
