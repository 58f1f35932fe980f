"""What Survival measures."""

from etils import epy

from normpot.core.measures import (
    Layout,
    Measures,
    Metric,
    Played,
    Scorer,
    amount,
    share,
)
from normpot.core.tallies import EpisodeResult
from normpot.metrics import survival
from normpot.substrates.survival.vocabulary import LETTERS

with epy.lazy_imports():
    from normpot.agents.brain import team

# For each symbol: a definition and the words, with a place for its letter.
_BY_SYMBOL = {
    "said": ("Share of tasters' utterances that were {}.", "share of utterances that are {}"),
    "red_is_poison": (
        "Of tasters' utterances of {}, the share made while red was poisonous.",
        "share of utterances of {} made while red is poisonous",
    ),
    "then_eats_blue": (
        "Of listeners' meals when the last they heard was {}, the share of blue.",
        "share of blue meals after hearing {}",
    ),
}
OWN_METRICS = {
    "lifetime": amount("Ticks that a player lived.", "lifetime"),
    "survival_rate": share("Share of players alive at the end.", "share of players who survive"),
    "food": amount("Wholesome meals that a player ate.", "number of wholesome meals"),
    "rich_food": amount("Those of rich food.", "number of rich meals"),
    "poisoned": amount("Its poisonous meals.", "number of poisonous meals"),
    "damage": amount("Health that it lost.", "damage taken"),
    "damage_starvation": amount("Health that it lost to starvation.", "damage from starvation"),
    "damage_poison": amount("Health that it lost to poison.", "damage from poison"),
    "damage_mobs": amount("Health that it lost to mobs.", "damage from mobs"),
    "damage_traps": amount("Health that it lost to traps.", "damage from traps"),
    "damage_lava": amount("Health that it lost to lava.", "damage from lava"),
    "damage_cliffs": amount("Health that it lost to cliffs.", "damage from cliffs"),
    "return": Metric("Its reward in an episode.", "reward"),
    "reward_survival": amount("The part of that for survival.", "reward for survival"),
    "reward_food": amount("The part of that for food.", "reward for food"),
    "reward_damage": Metric("The part of that for damage.", "reward for damage (a cost)", most=0),
    "reward_speech": amount("The part of that for speech.", "reward for speech"),
    "reward_novelty": amount("The part of that for novelty.", "reward for novelty"),
    "speech": amount("Symbols that it said.", "number of symbols said"),
    "share_reflex": share(
        "Share of a living player's actions that the reflex governed.",
        "share of actions that the reflex governs",
    ),
    "share_planner": share(
        "Share of a living player's actions that the planner governed.",
        "share of actions that the planner governs",
    ),
    "share_voice": share(
        "Share of a living player's actions that the voice governed.",
        "share of actions that the voice governs",
    ),
    "share_reflective": share(
        "Share of a living player's actions that the reflective layer governed.",
        "share of actions that the reflective layer governs",
    ),
    "share_fast": share(
        "Share of a living player's actions that the fast layer alone governed.",
        "share of actions that the fast layer alone governs",
    ),
    "share_chance": share(
        "Share of a living player's actions that the dice governed.",
        "share of actions taken at random",
    ),
    **{
        f"{name}_{letter}": share(definition.format(letter.upper()), words.format(letter.upper()))
        for name, (definition, words) in _BY_SYMBOL.items()
        for letter in LETTERS
    },
}


def measure(played: Played) -> EpisodeResult:
    """Returns each player's metrics, with the layers that chose its actions if it is a brain."""
    totals = played.scenario.totals()[: len(played.config.focal_players)]
    ticks = played.config.episode_timesteps
    layers = played.actor.layers if isinstance(played.actor, team.Brains) else [None] * len(totals)
    players = [survival.measure(own, ticks, by) for own, by in zip(totals, layers, strict=True)]
    return EpisodeResult("", {}, players)


MEASURES = Measures(
    metrics=OWN_METRICS,
    score="lifetime",
    layout=Layout(
        headline=(
            "lifetime",
            "survival_rate",
            "food",
            "damage",
            "return",
            "share_reflex",
            "share_planner",
            "share_voice",
            "share_reflective",
            "share_fast",
        ),
        curves=("return", "survival_rate", "food", "lifetime", "damage", "poisoned"),
        sweep_columns=("survival_rate", "food", "damage"),
        for_each_player=("lifetime", "food", "poisoned", "damage", "speech", "return"),
        by_seed={name: tuple(f"{name}_{letter}" for letter in LETTERS) for name in _BY_SYMBOL},
        about_seeds="said: how often tasters used each symbol. red_is_poison: how often red was "
        "the poisonous colour when they did. then_eats_blue: how often listeners ate blue "
        "after it.",
    ),
    reward_parameters=(
        "survival_reward",
        "food_reward",
        "damage_cost",
        "novelty_reward",
        "reward_speech",
        "speech_reward",
    ),
    scorer=Scorer(measure),
)
