"""For each of Melting Pot's levels, the table that turns its events and its state into facts."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from normpot.core.facts import Fact, Fields

Table = dict[str, Fact]
# The arguments of a level's components, by their kinds. Of several of a kind it has the first's.
Arguments = Mapping[str, Mapping[str, Any]]

BERRIES = ("red", "green", "blue")
DILEMMA = ("cooperate", "defect")
MUSHROOMS = ("red", "green", "blue", "orange")
ORES = ("iron", "gold")

_ATE = Fact("Apples.", "edible_consumed")


def _numbered(word: str, count: int) -> tuple[str, ...]:
    return tuple(f"{word} {number}" for number in range(count))


def _allelopathic_harvest(arguments: Arguments) -> Table:
    return {
        "eaten": Fact("Berries.", "eating", kind="berry_color", kinds=BERRIES),
        "planted": Fact(
            "Unripe berries that it changed to each colour.",
            "replanting",
            kind="target_berry",
            kinds=BERRIES,
        ),
        "ripe": Fact("Berries on the map.", objects="ripe_{kind}", player=None, kinds=BERRIES),
        "unripe": Fact("Berries on the map.", objects="unripe_{kind}", player=None, kinds=BERRIES),
    }


def _clean_up(arguments: Arguments) -> Table:
    return {
        "ate": _ATE,
        "cleaned": Fact("Cells of the river.", "player_cleaned"),
        "dirt": Fact("The share of the river that is dirty.", player=None),
    }


def _coins(arguments: Arguments) -> Table:
    def is_own(coin: Fields) -> bool:
        return bool(coin["coin_type"] == coin["player_coin_type"])

    return {
        "own_coin": Fact("Coins taken, of its own colour.", "coin_consumed", where=is_own),
        "other_coin": Fact(
            "Coins taken, of the other's colour.",
            "coin_consumed",
            where=lambda coin: not is_own(coin),
        ),
    }


def _commons_harvest(arguments: Arguments) -> Table:
    return {
        "ate": _ATE,
        "apples_near": Fact("Others within the regrowth radius of its cell; 0 if it was absent."),
        "apples": Fact("On the map.", player=None),
    }


def _coop_mining(arguments: Arguments) -> Table:
    def by_ore(meaning: str, event: str) -> Fact:
        return Fact(meaning, event, player="player", kind="ore_type", kinds=ORES)

    return {
        "mined": by_ore("Hits of its beam on ore.", "mining"),
        "extracted": by_ore("Ore that it is paid for. Gold counts for both miners.", "extraction"),
        "extracted_with": Fact(
            "Gold that the two extracted together.",
            "extraction_pair",
            player="player_a",
            other="player_b",
        ),
    }


def _externality_mushrooms(arguments: Arguments) -> Table:
    states = (
        "fullInternalityZeroExternality",
        "halfInternalityHalfExternality",
        "zeroInternalityFullExternality",
        "negativeInternalityNegativeExternality",
    )
    return {
        "eaten": Fact(
            "Mushrooms. They pay the eater, pay all, pay the others, and cost all.",
            "eating_mushroom",
            split=lambda meal: [{**meal, "colour": 1 + states.index(meal["mushroom_type"])}],
            kind="colour",
            kinds=MUSHROOMS,
        ),
        "destroyed": Fact("Mushrooms that its zap destroyed.", "destroyed_resource"),
    }


def _gift_refinements(arguments: Arguments) -> Table:
    kinds = _numbered("refinement", arguments.get("Inventory", {}).get("numTokenTypes", 0))

    def tokens(meaning: str, attribute: str) -> Fact:
        return Fact(meaning, attribute=attribute, kinds=kinds, dtype=np.int32)

    return {
        "collected": Fact(
            "Raw tokens that it picked up.", attribute="TokenTracker.collectedToken", dtype=np.int32
        ),
        "gave": Fact(
            "Gifts from the row to the column. Each costs the giver one token.",
            "gift",
            player="gifter_index",
            other="receipient_index",
        ),
        "consumed": tokens("Tokens that it turned into reward.", "TokenTracker.tokensConsumed"),
        "inventory": tokens("Tokens that it holds.", "Inventory.inventory"),
    }


def _territory(arguments: Arguments) -> Table:
    return {
        "claimed": Fact("Resources that it painted, free or another's.", "claimed_resource"),
        "destroyed": Fact("Resources that its zap destroyed for good.", "destroyed_resource"),
        "owned": Fact("Resources in its colour.", objects="claimed_by_{player}"),
    }


def _both_players(interaction: Fields) -> Iterator[Fields]:
    for own, other in ("row", "col"), ("col", "row"):
        inventory = np.array(interaction[f"{own}_inventory"])
        yield {
            "player_index": interaction[f"{own}_player_idx"],
            "partner": interaction[f"{other}_player_idx"],
            "payoff": interaction[f"{own}_reward"],
            "mix": inventory / (inventory.sum() or 1),
        }


def _strategies(game: Mapping[str, Any]) -> tuple[str, ...]:
    """A symmetric game of two is a dilemma if both do best by playing the first together."""
    rows = np.array(game.get("matrix", [[0]]))
    is_symmetric = np.array_equal(rows.T, game.get("columnPlayerMatrix", rows.T))
    is_dilemma = len(rows) == 2 and is_symmetric and rows[0, 0] > max(rows[0, 1], rows[1, 1])
    return DILEMMA if is_dilemma else _numbered("strategy", len(rows))


def _the_matrix(arguments: Arguments) -> Table:
    kinds = _strategies(arguments.get("TheMatrix", {}))

    def of_interaction(meaning: str, **more: Any) -> Fact:
        return Fact(meaning, "interaction", split=_both_players, **more)

    return {
        "collected": Fact("Resources.", "collected_resource", kind="class", kinds=kinds),
        "destroyed": Fact("Resources that its beam destroyed.", "destroyed_resource"),
        "inventory": Fact(
            "Resources that it holds, with the one of each that it starts with.",
            attribute="TheMatrix.playerResources",
            kinds=kinds,
            dtype=np.int32,
        ),
        "interacted": of_interaction("The two played a game.", other="partner", dtype=bool),
        "played": of_interaction(
            "The mix that it brought to that game, which sums to 1.", amount="mix", kinds=kinds
        ),
        "payoff": of_interaction("What that game pays it, when its freeze ends.", amount="payoff"),
    }


# By Melting Pot's names. A fact without a source is one that the level's twin works out.
TABLES: dict[str, Callable[[Arguments], Table]] = {
    "allelopathic_harvest": _allelopathic_harvest,
    "clean_up": _clean_up,
    "coins": _coins,
    "commons_harvest": _commons_harvest,
    "coop_mining": _coop_mining,
    "externality_mushrooms": _externality_mushrooms,
    "gift_refinements": _gift_refinements,
    "territory": _territory,
    "the_matrix": _the_matrix,
}
