"""Survival: stay alive among hunger, poison, lava, cliffs, hidden traps and mobs.

Each danger asks for another part of a layered brain. Which parts earn their keep, and can two
brains give meaning to five symbols that have none?
"""

from normpot.agents.brain.config import AGENTS
from normpot.metrics.survival import CAUSES, LETTERS
from normpot.substrates.survival.config import WildsConfig
from normpot.substrates.survival.vocabulary import REWARD_PARTS, Layer
from normpot.world import Lazy, World

_HERE = "normpot.substrates.survival"
_SHARES = {
    f"share_{name}": f"Share of a living player's actions that the {who} governed."
    for name, who in zip(
        (layer.name.lower() for layer in Layer),
        ("reflex", "planner", "voice", "reflective layer", "fast layer alone", "dice"),
        strict=True,
    )
}
_SYMBOLS = {
    "said": "Share of tasters' utterances that were {}.",
    "red_is_poison": "Of tasters' utterances of {}, the share made while red was poisonous.",
    "then_eats_blue": "Of listeners' meals when the last they heard was {}, the share of blue.",
}

WORLD = World(
    name="survival",
    summary="Hunger, hazards and mobs, for a layered brain with memories and five symbols.",
    config=WildsConfig,
    build=Lazy(f"{_HERE}.environment:substrate"),
    build_scenario=Lazy(f"{_HERE}.environment:Wilds"),
    evaluate=Lazy(f"{_HERE}.episodes:evaluate"),
    definition=Lazy(f"{_HERE}.environment:definition"),
    match=Lazy(f"{_HERE}.episodes:match"),
    bot=Lazy(f"{_HERE}.episodes:bot"),
    panel=Lazy(f"{_HERE}.panel:Panel"),
    default_policy="heuristic",
    agents=tuple(AGENTS),
    own_agents=AGENTS,
    policies={
        "random": "Picks one of the 16 actions at random.",
        "reflex": "The same, unless a reflex fires.",
        "heuristic": "Reflexes and the fast layer, with emotions and short-term memory.",
        "oracle": "The heuristic, eating only what a scripted code says is wholesome.",
    },
    metrics={
        "lifetime": "Ticks that a player lived.",
        "survival_rate": "Share of players alive at the end.",
        "food": "Wholesome meals that a player ate.",
        "rich_food": "Those of rich food.",
        "poisoned": "Its poisonous meals.",
        "damage": "Health that it lost.",
        **{f"damage_{cause}": f"Health that it lost to {cause}." for cause in CAUSES},
        "return": "Its reward in an episode.",
        **{f"reward_{part}": f"The part of that for {part}." for part in REWARD_PARTS},
        "speech": "Symbols that it said.",
        **_SHARES,
        **{
            f"{name}_{letter}": definition.format(letter.upper())
            for name, definition in _SYMBOLS.items()
            for letter in LETTERS
        },
    },
    score="lifetime",
    curves=("return", "survival_rate", "food", "lifetime", "damage", "poisoned"),
    headline=("lifetime", "survival_rate", "food", "damage", "return", *list(_SHARES)[:5]),
    player_metrics=("lifetime", "food", "poisoned", "damage", "speech", "return"),
    sweep_columns=("survival_rate", "food", "damage"),
    reward_parameters=(
        *("survival_reward", "food_reward", "damage_cost", "novelty_reward"),
        *("reward_speech", "speech_reward"),
    ),
    about_seeds="said: how often tasters used each symbol. red_is_poison: how often red was the "
    "poisonous colour when they did. then_eats_blue: how often listeners ate blue after it.",
    by_seed={name: tuple(f"{name}_{letter}" for letter in LETTERS) for name in _SYMBOLS},
)
get_config, build = WORLD.stock_config, WORLD.stock_settings
