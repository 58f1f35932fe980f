"""Survival's metrics, from a player's totals and the layers that chose its actions."""

from collections.abc import Mapping, Sequence

from normpot.metrics.tallies import Tallies, Tally
from normpot.substrates.survival.vocabulary import REWARD_PARTS, SYMBOLS, Layer

CAUSES = ("starvation", "poison", "mobs", "traps", "lava", "cliffs")
LETTERS = SYMBOLS.lower()
_PLAIN = (
    *("lifetime", "food", "rich_food", "poisoned", "speech"),
    *(f"damage_{cause}" for cause in CAUSES),
    *(f"reward_{part}" for part in REWARD_PARTS),
)
# What tasters said, and what others ate after hearing it; `_red` counts those about red food.
_BY_SYMBOL = tuple(
    f"{kind}_{letter}{red}"
    for kind in ("said", "after")
    for letter in LETTERS
    for red in ("", "_red")
)
TOTALS = _PLAIN + _BY_SYMBOL


def measure(totals: Mapping[str, float], ticks: int, layers: Sequence[int] | None) -> Tallies:
    """`ticks` is the length of a full life. `layers` counts the actions of each `Layer`."""
    found = {name: Tally(totals[name]) for name in _PLAIN} | {
        "survival_rate": Tally(totals["lifetime"] == ticks),
        "damage": Tally(sum(totals[f"damage_{cause}"] for cause in CAUSES)),
        "return": Tally(sum(totals[f"reward_{part}"] for part in REWARD_PARTS)),
    }
    utterances = sum(totals[f"said_{letter}"] for letter in LETTERS)
    for letter in LETTERS:
        said, after = totals[f"said_{letter}"], totals[f"after_{letter}"]
        found[f"said_{letter}"] = Tally(said, utterances)
        found[f"red_is_poison_{letter}"] = Tally(totals[f"said_{letter}_red"], said)
        found[f"then_eats_blue_{letter}"] = Tally(after - totals[f"after_{letter}_red"], after)
    if layers:
        found |= {f"share_{one.name.lower()}": Tally(layers[one], sum(layers)) for one in Layer}
    return found
