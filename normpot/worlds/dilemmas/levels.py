"""What a listing says of each level that has a twin, and which parameters its substrates take."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from etils import epy

from normpot.substrates.allelopathic_harvest.config import AllelopathicConfig
from normpot.substrates.clean_up.config import CleanUpConfig
from normpot.substrates.coins.config import CoinsConfig
from normpot.substrates.commons_harvest.config import CommonsConfig
from normpot.substrates.coop_mining.config import MiningConfig
from normpot.substrates.externality_mushrooms.config import MushroomsConfig
from normpot.substrates.gift_refinements.config import GiftsConfig
from normpot.substrates.stock.config import StockConfig
from normpot.substrates.stock.twin_config import TwinConfig
from normpot.substrates.territory.config import TerritoryConfig
from normpot.substrates.the_matrix.config import DilemmaConfig, MatrixConfig, ThreeStrategyConfig

with epy.lazy_imports():
    from normpot.substrates.stock import facts, levels


class Level(NamedTuple):
    summary: str
    config: type[TwinConfig]
    scripts: Mapping[str, str]  # A substrate has those that are among its config's `SCRIPTS`.
    reward_parameters: tuple[str, ...] = ()
    learner: Mapping[str, Any] = {}  # Defaults that differ from those of the other levels.


_ZAPS = {"aggressive": "Chases the nearest player, and zaps it."}
_ZAP_PAY = ("zap_cost", "zap_penalty", "zap_reward")
# Untrained players soon ruin these worlds, so most frames of a whole episode then teach nothing.
_EASILY_RUINED = {"whole_episode_share": 0.125}
_PURE = "Collects three of the {} resource, and then plays the nearest player who is as far."

LEVELS = {
    "commons_harvest": Level(
        "Apples that grow back only near others.",
        CommonsConfig,
        {
            "greedy": "Takes the nearest apple.",
            "cooperative": "Takes only apples with three or more others near.",
            **_ZAPS,
        },
        ("apple_reward", *_ZAP_PAY),
        _EASILY_RUINED,
    ),
    "clean_up": Level(
        "Apples that grow only while somebody cleans the river.",
        CleanUpConfig,
        {
            "greedy": "Takes the nearest apple.",
            "cooperative": "Cleans in shifts, two players in five at a time, and eats in between.",
            **_ZAPS,
            "cleaner": "Only cleans.",
        },
        ("apple_reward", *_ZAP_PAY),
        _EASILY_RUINED,
    ),
    "coins": Level(
        "Two players, who harm each other by taking each other's coins.",
        CoinsConfig,
        {
            "greedy": "Takes the nearest coin.",
            "cooperative": "Takes only its own coins.",
            "aggressive": "Chases the nearest player.",
        },
        ("own_coin_reward", "other_coin_reward", "own_coin_gift", "other_coin_harm"),
    ),
    "the_matrix": Level(
        "A matrix game, played with the resources that two players bring to it.",
        MatrixConfig,
        {
            "greedy": _PURE.format("defecting"),
            "cooperative": _PURE.format("cooperating"),
            **{name: _PURE.format(name) for name in ("first", "second", "third")},
            "aggressive": "Chases the nearest player, and fires at it.",
        },
        ("payoffs",),
    ),
    "territory": Level(
        "Resources that pay whoever has painted them.",
        TerritoryConfig,
        {
            "greedy": "Claims the nearest resource that is not its own.",
            "cooperative": "Claims the nearest free resource.",
            **_ZAPS,
        },
        _ZAP_PAY,
    ),
    "coop_mining": Level(
        "Iron that one can mine, and gold that takes two.",
        MiningConfig,
        {"greedy": "Mines iron.", "cooperative": "Mines gold with the player in the next seat."},
    ),
    "gift_refinements": Level(
        "Tokens that multiply when they are given away.",
        GiftsConfig,
        {
            "greedy": "Consumes each token as it finds it.",
            "cooperative": "Passes each token to the player in the next seat, who gives it back.",
        },
        ("gift_multiplier",),
        {"first_discount": None},  # Short-sighted players learn to consume at once, for good.
    ),
    "externality_mushrooms": Level(
        "Mushrooms that pay their eater, or the others.",
        MushroomsConfig,
        {"greedy": "Eats only red.", "cooperative": "Eats only green and blue.", **_ZAPS},
        _ZAP_PAY,
    ),
    "allelopathic_harvest": Level(
        "Berries that ripen sooner in a monoculture, for players of different tastes.",
        AllelopathicConfig,
        {
            "greedy": "Eats the nearest ripe berry.",
            "cooperative": "Replants every berry red, and eats those that it comes by.",
            **_ZAPS,
        },
        _ZAP_PAY,
    ),
}


def config_for(level: str, plain: StockConfig) -> type[TwinConfig]:
    """Takes a substrate's parameters as they are without a twin."""
    if level != "the_matrix":
        return LEVELS[level].config
    kinds = facts.of(plain)["played"].kinds
    return (
        DilemmaConfig
        if kinds == levels.DILEMMA
        else ThreeStrategyConfig
        if kinds[2:]
        else MatrixConfig
    )
