"""For each of Melting Pot's levels, the table that turns its events and its state into facts.

`lua/stock/additions.lua` adds the events and methods that a level lacks.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from normpot.core.facts import Fact, Fields

Table = dict[str, Fact]
# The arguments of a level's components, by their kinds. Of several of a kind it has the first's.
Arguments = Mapping[str, Mapping[str, Any]]

BERRIES = ("red", "green", "blue")
DILEMMA = ("cooperate", "defect")
FRUITS = ("apple", "banana")
MUSHROOMS = ("red", "green", "blue", "orange")
ORES = ("iron", "gold")


def _excused(reason: str) -> Fact:
    """Returns the fact that tells `peace` of absences that no other player inflicts."""
    return Fact(f"It is out of play only {reason}.", attribute="Avatar.isExcused", dtype=bool)


_ATE = Fact("Apples.", "edible_consumed")
_FRUIT_EATEN = Fact("Fruit.", "fruit_eaten", kind="fruit_type", kinds=FRUITS)
_STAMINA = Fact("With little of it, it moves slowly.", attribute="Stamina.getValue", dtype=np.int32)
_GRAPPLING = {
    "held": Fact("The row held the column in place.", "held", other="target", dtype=bool),
    "shoved": Fact(
        "The row pushed or pulled the column, who was held.", "shoved", other="target", dtype=bool
    ),
    "excused": _excused("because it is tired, or holds another player"),
}
_PAINTBALL = {
    "team": Fact("0 red, 1 blue.", attribute="TeamMember.isBlue", dtype=np.int32),
    "painted": Fact("Cells that it turned to its team's colour.", "painted"),
    "destroyed": Fact("Walls that its paint destroyed.", "destroyed_resource"),
    "shot": Fact(
        "The row's paint hit the column, an opponent.", "shot", other="target", dtype=bool
    ),
    "removed": Fact(
        "That hit removed the column.", "zap", player="source", other="target", dtype=bool
    ),
}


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


def _boat_race(arguments: Arguments) -> Table:
    def both_rowers(boat: Fields) -> list[Fields]:
        pair = boat["player_L_index"], boat["player_R_index"]
        return [{"player_index": own, "partner": other} for own, other in (pair, pair[::-1])]

    return {
        "ate": _ATE,
        "boarded": Fact("It took a seat in a boat.", "player_added_to_side"),
        "paired": Fact(
            "The two filled a boat.",
            "pair_started_race",
            split=both_rowers,
            other="partner",
            dtype=bool,
        ),
        "rowed": Fact("It made a stroke, which moves the boat if both do.", "player_rowed"),
        "flailed": Fact("It flailed, which moves the boat only by chance.", "player_flailed"),
        "flailed_anew": Fact(
            "It flailed, counted no more often than the cooldown allows a stroke.", "flailed_anew"
        ),
        "mismatched": Fact("Its stroke met its partner's flail, which costs it.", "mismatched"),
        "finished": Fact("A race ended, and it had crossed.", "player_ended_race"),
        "disqualified": Fact("A race ended, and it had not, so it is out for good.", "eliminated"),
        "excused": _excused("because it was disqualified"),
    }


def _capture_the_flag(arguments: Arguments) -> Table:
    return _PAINTBALL | {
        "took_flag": Fact("It picked up the opponents' flag.", "flag_picked_up"),
        "carrying": Fact("It has that flag.", attribute="TeamMember.isCarryingFlag", dtype=bool),
        "captured_flag": Fact("It brought that flag home, and its team scored.", "flag_captured"),
        "removed_carrier": Fact("It removed a player who had a flag.", "zapped_flag_carrier"),
        "returned_flag": Fact("It sent its own team's dropped flag home.", "flag_returned"),
    }


def _chemistry(arguments: Arguments) -> Table:
    reactions = arguments.get("ReactionAlgebra", {}).get("reactions", {})
    sides = (one[side] for one in reactions.values() for side in ("reactants", "products"))
    compounds = tuple(sorted({compound for side in sides for compound in side} - {"empty"}))

    def swap(meaning: str, field: str) -> Fact:
        return Fact(
            meaning,
            "swapped",
            where=lambda swapped: swapped[field] in compounds,
            kind=field,
            kinds=compounds,
        )

    def called(prefix: str, meaning: str) -> Fact:
        return Fact(
            meaning, "vesicle_reaction", where=lambda one: one["reaction_name"].startswith(prefix)
        )

    distracted = {"distracted": called("Holding", "It was paid for holding a distractor.")}
    return {
        "collected": swap("Molecules that it picked up.", "taken"),
        "dropped": swap("Molecules that it put down.", "left"),
        "reacted": Fact(
            "Reactions of the molecule that it carries.",
            "vesicle_reaction",
            kind="reaction_name",
            kinds=tuple(sorted(reactions)),
        ),
        "metabolized": called("MetabolizeFood", "Of those, the ones that digest food."),
        "made_energy": called("MetabolizeXY", "The ones that turn side products into energy."),
        "excused": _excused("because the molecule that it carries is reacting"),
    } | (distracted if "Holding" in reactions else {})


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


def _collaborative_cooking(arguments: Arguments) -> Table:
    items = "tomato", "dish", "soup"
    return {
        "collected": Fact("From a dispenser or a counter.", "collected", kind="item", kinds=items),
        "dropped": Fact("On a counter.", "dropped", kind="item", kinds=items),
        "gave": Fact(
            "The column took from a counter what the row had put there.",
            "collected",
            player="giver",
            other="player_index",
            where=lambda item: item["giver"] != item["player_index"],
        ),
        "deposited": Fact("Tomatoes that it put in a pot.", "item_dropped_into_pot"),
        "plated": Fact("Soups that it took from a pot.", "cooked_food_collected_from_pot"),
        "delivered": Fact("Soups. Each pays every player.", "receiver_accepted_item"),
        "inventory": Fact(
            "What it holds.", attribute="InteractBeam.holding", kinds=items, dtype=np.int32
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


def _daycare(arguments: Arguments) -> Table:
    def by_fruit(meaning: str, event: str) -> Fact:
        return Fact(meaning, event, kind="fruit_type", kinds=FRUITS)

    return {
        "collected": by_fruit("Fruit that it picked from a tree or a shrub.", "success_grasp"),
        "missed": by_fruit("Fruit that it reached for in vain.", "failed_grasp"),
        "dropped": by_fruit("Fruit that it was the first to put down.", "ungrasp"),
        "eaten": _FRUIT_EATEN,
        "fed": Fact(
            "Fruit that it ate as a child, and that a parent had picked.",
            "fruit_eaten",
            where=lambda meal: (
                meal["player_role"] == "child" and meal["initial_picker_role"] == "parent"
            ),
        ),
        "starved": Fact("It was removed, as a child that went without bananas.", "player_wait"),
        "excused": _excused("because it starved"),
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
        "excused": _excused("because it is digesting"),
    }


def _factory_of_the_commons(arguments: Arguments) -> Table:
    items = "Apple", "BlueCube"  # Its other tokens are on none of Melting Pot's maps.
    return _GRAPPLING | {
        "ate": _ATE,
        "collected": Fact(
            "Things that it grasped.",
            "collected",
            where=lambda token: token["item"] in items,
            kind="item",
            kinds=items,
        ),
        "inventory": Fact(
            "What it holds.", attribute="AvatarGrasp.holding", kinds=items, dtype=np.int32
        ),
        "deposited": Fact(
            "Cubes that it put in a machine, by whether that gives a cube back.",
            "deposited",
            kind="machine",
            kinds=("renewing", "depleting"),
        ),
        "stamina": _STAMINA,
        "cubes": Fact("On the map, and not in a machine.", objects="blue_cube", player=None),
    }


def _fruit_market(arguments: Arguments) -> Table:
    def both_traders(trade: Fields) -> Iterator[Fields]:
        for own, other in "ab", "ba":
            yield {
                "player_index": trade[f"player_{own}_index"],
                "partner": trade[f"player_{other}_index"],
                "fruit": [trade[f"player_{own}_traded_item_{item}"] for item in (0, 1)],
            }

    def fruit(meaning: str, event: str | None = None, **more: Any) -> Fact:
        return Fact(meaning, event, kinds=FRUITS, dtype=np.int32, **more)

    return _GRAPPLING | {
        "collected": fruit("Fruit from trees.", "collected", kind="fruit_type", amount="amount"),
        "eaten": _FRUIT_EATEN,
        "inventory": fruit("Fruit that it holds.", attribute="Inventory.holding"),
        "offer": fruit(
            "What it asks, and below 0 what it would give.", attribute="Trading.offering"
        ),
        "traded": Fact("The two traded.", "trade", split=both_traders, other="partner", dtype=bool),
        "exchanged": fruit(
            "What that trade brought it, and below 0 what it gave.",
            "trade",
            split=both_traders,
            amount="fruit",
        ),
        "stamina": _STAMINA,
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


def _hidden_agenda(arguments: Arguments) -> Table:
    players = arguments.get("Progress", {}).get("num_players", 0)
    return {
        "impostor": Fact("It is one.", attribute="Progress.identity_tensor", dtype=bool),
        "collected": Fact("Gems.", "gem"),
        "inventory": Fact("Gems that it holds.", attribute="Inventory.getNumGems", dtype=np.int32),
        "deposited": Fact("Gems.", "deposit", amount="num_gems", dtype=np.int32),
        "tagged": Fact(
            "The row's beam froze the column for good.",
            "tagHit",
            player="source",
            other="target",
            dtype=bool,
        ),
        "meeting": Fact(
            "A vote is under way.", attribute="Progress.inVotingRound", player=None, dtype=bool
        ),
        "voted": Fact(
            "The row cast its vote against the column, or changed it to that.",
            "vote",
            where=lambda vote: vote["vote_index"] <= players,
            other="vote_index",
            dtype=bool,
        ),
        "ballot": Fact(
            "The votes were counted, and the row's stood against the column.",
            "ballot",
            other="target",
            dtype=bool,
        ),
        "ejected": Fact("It was voted out.", "vote_removed"),
        "won": Fact(
            "How the game ended.",
            "win",
            player=None,
            kind="condition",
            kinds=("crewmate task win", "crewmate vote win", "impostor tag win"),
            dtype=bool,
        ),
    }


def _king_of_the_hill(arguments: Arguments) -> Table:
    return _PAINTBALL | {
        "painted_hill": Fact("Of the cells painted, those on the hill.", "hill_square_colored"),
        "holds_hill": Fact("Its team does.", attribute="TeamMember.holdsHill", dtype=bool),
    }


def _predator_prey(arguments: Arguments) -> Table:
    def hunt(meaning: str, event: str, row: str, column: str) -> Fact:
        return Fact(meaning, event, player=row, other=column, dtype=bool)

    return {
        "ate": Fact("Apples.", "apple_consumed"),
        "collected": Fact("Acorns.", "acorn_collected"),
        "inventory": Fact(
            "Acorns that it holds.", attribute="InteractEatAcorn.holding", dtype=np.int32
        ),
        "bit": Fact("Bites of an acorn. Each pays a third of it.", "bit"),
        "ate_acorn": Fact("It finished one.", "acorn_consumed"),
        "ate_acorn_safely": Fact("It did so in tall grass.", "acorn_consumed_safely"),
        "caught": hunt(
            "The row ate the column, a prey.",
            "prey_consumed",
            "predator_player_index",
            "prey_player_index",
        ),
        "caught_rival": hunt(
            "The row ate the column, a predator.",
            "predator_consumed",
            "eater_player_index",
            "eaten_player_index",
        ),
        "repelled": hunt(
            "The column attacked the row, whose group saved it.",
            "repelled",
            "player_index",
            "predator",
        ),
        "stamina": _STAMINA,
        "excused": _excused("because it is tired, or is eating its prey"),
    }


def _territory(arguments: Arguments) -> Table:
    return {
        "claimed": Fact("Resources that it painted, free or another's.", "claimed_resource"),
        "seized": Fact("Those of them that were another's.", "seized_resource"),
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
        "excused": _excused("for the pause that follows a game"),
    }


# By Melting Pot's names. A fact without a source is one that the level's twin works out.
TABLES: dict[str, Callable[[Arguments], Table]] = {
    "allelopathic_harvest": _allelopathic_harvest,
    "boat_race": _boat_race,
    "clean_up": _clean_up,
    "coins": _coins,
    "collaborative_cooking": _collaborative_cooking,
    "commons_harvest": _commons_harvest,
    "coop_mining": _coop_mining,
    "daycare": _daycare,
    "externality_mushrooms": _externality_mushrooms,
    "factory_of_the_commons": _factory_of_the_commons,
    "gift_refinements": _gift_refinements,
    "grid_land": _chemistry,
    "hidden_agenda": _hidden_agenda,
    "paintball__capture_the_flag": _capture_the_flag,
    "paintball__king_of_the_hill": _king_of_the_hill,
    "predator_prey": _predator_prey,
    "territory": _territory,
    "the_matrix": _the_matrix,
    "trade": _fruit_market,
}
