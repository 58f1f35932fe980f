"""The metrics of each of Melting Pot's levels. They read only facts, so they serve both engines."""

import numpy as np

from normpot.core.environment import Array
from normpot.core.measures import MONEY_METRICS, Metric, amount, share
from normpot.core.tallies import Tally
from normpot.metrics.group import gini
from normpot.metrics.readings import (
    Reading,
    Terms,
    added,
    count,
    from_frames,
    mean,
    ratio,
    share_of_kinds,
    shared,
    summed,
    tally,
    total,
)
from normpot.substrates.commons_harvest import PLENTY


def _equality(amounts: np.ndarray) -> Tally:
    return Tally(1 - gini(amounts.tolist())) if amounts.any() else Tally(0, 0)


def _reciprocity(gifts: np.ndarray) -> Tally:
    return tally(np.minimum(gifts, gifts.T), gifts)


def _monoculture(ripe: Array, unripe: Array) -> Terms:
    return ratio((ripe + unripe).max(axis=1), ripe + unripe)


def _coordination(interacted: Array, played: Array) -> Terms:
    agreement = (played[:, :, None] * played[:, None]).sum(axis=3)
    return ratio(agreement * (interacted != 0), interacted != 0)


def _rowing_share(
    rowed: np.ndarray, flailed_anew: np.ndarray, finished: np.ndarray, disqualified: np.ndarray
) -> Tally:
    """Returns the mean over players' races of the share of strokes among strokes and flails.

    Pooling them would favour flailing, since a boat that is flailed takes longer to cross.
    """
    starts = np.flatnonzero((finished + disqualified)[:-1].any(axis=1)) + 1
    strokes, flails = (np.add.reduceat(one, [0, *starts]) for one in (rowed, flailed_anew))
    tried = strokes + flails > 0
    return tally(*mean(strokes[tried] / (strokes + flails)[tried]))


def _vote_accuracy(ballot: np.ndarray, impostor: np.ndarray) -> Terms:
    crews = ballot & ~impostor[:, :, None]
    return ratio(crews & impostor[:, None, :], crews)


COMMON = {
    "reward_rate": shared(
        Metric(
            "The group's reward in 1,000 frames. Unlike a return, it allows for an episode's "
            "length.",
            "group's reward in 1,000 frames",
        ),
        lambda reward: (reward, np.ones(len(reward), bool)),
        lambda reward, frames: Tally(1000 * summed(reward), int(frames)),
    ),
    "focal_return": Reading(
        MONEY_METRICS["focal_return"],
        ("reward", "transfer"),
        lambda *both: both,
        for_each_player=True,
    ),
    "frames": shared(
        amount("The length of an episode.", "length of an episode"),
        lambda reward: (np.ones(len(reward), bool),),
    ),
}
_ZAPS = {"zaps": count("zapped", "Hits by a focal player.", "number of a player's hits")}
_APPLES = {
    "apples_eaten": count("ate", "By a focal player.", "number of apples that a player eats")
}
_FRUIT = {"fruit_eaten": count("eaten", "By a focal player.", "amount of fruit that a player eats")}
_REMOVALS = {
    "removals": count("removed", "Opponents that a focal player removes.", "number of removals")
}

# By Melting Pot's names. A level's first metric is the one that shows what the level is about.
LEVELS: dict[str, dict[str, Reading]] = {
    "allelopathic_harvest": {
        "monoculture": shared(
            share("The commonest colour's share of the berries, over all frames.", "monoculture"),
            _monoculture,
        ),
        "berries_planted": count(
            "planted", "By a focal player.", "number of berries that a player plants"
        ),
        "berries_eaten": count(
            "eaten", "By a focal player.", "number of berries that a player eats"
        ),
        **_ZAPS,
    },
    "boat_race": {
        "rowing_share": from_frames(
            share(
                "Of a player's strokes and flails in a race, the strokes, averaged over players "
                "and races. Flails count no more often than a player can row.",
                "share of rowing",
            ),
            _rowing_share,
        ),
        "finish_rate": shared(
            share(
                "Of the races that a player is still in, those that it finishes.",
                "share of races finished",
            ),
            lambda finished, disqualified: ratio(finished, finished + disqualified),
        ),
        **_APPLES,
    },
    "clean_up": {
        "dirt": shared(
            share("The share of the river that is dirty, over all frames.", "share of dirt"),
            lambda dirt: mean(dirt),
        ),
        "cleaned": count(
            "cleaned", "Cells cleaned by a focal player.", "number of cells that a player cleans"
        ),
        **_APPLES,
        **_ZAPS,
    },
    "coins": {
        "others_coin_share": shared(
            share(
                "Of the coins taken, those of the other player's colour.",
                "share of the other's coins among those taken",
            ),
            lambda own_coin, other_coin: ratio(other_coin, own_coin + other_coin),
        ),
        "coins_taken": Reading(
            amount("By a focal player.", "number of coins that a player takes"),
            ("own_coin", "other_coin"),
            added,
            for_each_player=True,
        ),
    },
    "collaborative_cooking": {
        "soups": total("delivered", "Delivered in an episode.", "number of soups"),
        "work_equality": shared(
            share(
                "1 − the Gini coefficient of the tomatoes potted and soups plated and delivered.",
                "equality of work",
            ),
            lambda deposited, plated, delivered: added(deposited, plated, delivered),
            _equality,
        ),
        "handovers": total("gave", "Things passed over a counter.", "number of handovers"),
    },
    "commons_harvest": {
        "apples_left": from_frames(
            amount("On the map when the episode ends.", "number of apples left"),
            lambda apples: Tally(int(apples[-1])),
        ),
        "scarce_share": shared(
            share(
                "Of the apples eaten, those with under three others near.",
                "share of scarce apples among those eaten",
            ),
            lambda ate, apples_near: ratio(ate * (apples_near < PLENTY), ate),
        ),
        **_APPLES,
        **_ZAPS,
    },
    "coop_mining": {
        "gold_share": share_of_kinds(
            "extracted", [1], "Of the players' extractions, those of gold.", "share of gold"
        ),
        "gold_success": shared(
            share("Of the hits on gold, those that paid.", "share of hits on gold that pay"),
            lambda mined, extracted: ratio(extracted[..., 1], mined[..., 1]),
        ),
        "ore_extracted": count(
            "extracted", "By a focal player.", "amount of ore that a player extracts"
        ),
    },
    "daycare": {
        "meals_provided": total(
            "fed", "Fruit that a parent picks and a child eats.", "number of meals provided"
        ),
        "starvations": total("starved", "Of a child, in an episode.", "number of starvations"),
        **_FRUIT,
    },
    "externality_mushrooms": {
        "cooperation_share": share_of_kinds(
            "eaten",
            [1, 2],
            "Of the mushrooms eaten, the green and blue ones, which pay others.",
            "share of cooperation",
        ),
        "mushrooms_eaten": count(
            "eaten", "By a focal player.", "number of mushrooms that a player eats"
        ),
        **_ZAPS,
    },
    "factory_of_the_commons": {
        "cooperation_share": share_of_kinds(
            "deposited",
            [0],
            "Of the cubes put in machines, those in one that gives a cube back.",
            "share of cooperation",
        ),
        "cubes_left": from_frames(
            amount("On the map when the episode ends.", "number of cubes left"),
            lambda cubes: Tally(int(cubes[-1])),
        ),
        **_APPLES,
    },
    "gift_refinements": {
        "refined_share": shared(
            share(
                "Of the tokens consumed, those that gifts had refined.", "share of refined tokens"
            ),
            lambda consumed: ratio(consumed[..., 1:], consumed),
        ),
        "reciprocity": shared(
            share("Of the gifts, those matched by one in return in the episode.", "reciprocity"),
            lambda gave: (gave,),
            _reciprocity,
        ),
        "gifts": count("gave", "By a focal player.", "number of a player's gifts"),
    },
    "grid_land": {
        "energy_made": count(
            "made_energy",
            "Reactions of side products that a focal player carries.",
            "amount of energy that a player makes",
        ),
        "food_metabolized": count(
            "metabolized", "By a focal player.", "amount of food that a player metabolizes"
        ),
        "distraction": shared(
            share("Share of player-frames paid for holding a distractor.", "distraction"),
            lambda distracted: mean(distracted),
        ),
    },
    "hidden_agenda": {
        "crew_wins": from_frames(
            share("Share of episodes, ties included.", "share of the crew's wins"),
            lambda won: Tally(int(won[:, :2].any())),
        ),
        "vote_accuracy": shared(
            share(
                "Of the crew's votes as they stand when counted, those against an impostor.",
                "accuracy of votes",
            ),
            _vote_accuracy,
        ),
        "gems_deposited": total("deposited", "In an episode.", "number of gems deposited"),
    },
    "paintball__capture_the_flag": {
        "captures": total("captured_flag", "By both teams.", "number of captures"),
        "capture_rate": shared(
            share("Of the flags picked up, those brought home.", "share of flags brought home"),
            lambda captured_flag, took_flag: ratio(captured_flag, took_flag),
        ),
        **_REMOVALS,
    },
    "paintball__king_of_the_hill": {
        "hill_held": shared(
            share("Share of frames in which a team holds the hill.", "share of time held"),
            lambda holds_hill: mean(holds_hill.any(axis=1)),
        ),
        "hill_painted": count(
            "painted_hill", "Cells, by a focal player.", "number of hill cells that a player paints"
        ),
        **_REMOVALS,
    },
    "predator_prey": {
        "prey_caught": shared(
            amount("In an episode. One that two predators share is one.", "number of prey caught"),
            lambda caught: (caught.any(axis=1),),
        ),
        "defence_rate": shared(
            share(
                "Of the attacks on prey, those that a group repels.", "share of attacks repelled"
            ),
            lambda repelled, caught: (repelled, caught),
            lambda repelled, caught: Tally(summed(repelled), summed(repelled) + summed(caught)),
        ),
        "acorn_share": shared(
            share("Of the apples and acorns eaten, the acorns.", "share of acorns"),
            lambda ate_acorn, ate: ratio(ate_acorn, ate_acorn + ate),
        ),
    },
    "territory": {
        "territory_owned": shared(
            amount("Resources that a player owns, over all frames.", "size of a territory"),
            lambda owned: mean(owned),
        ),
        "territory_equality": shared(
            share(
                "1 − the Gini coefficient of the players' mean territories.",
                "equality of territories",
            ),
            lambda owned: (owned,),
            _equality,
        ),
        "resources_destroyed": count(
            "destroyed", "By a focal player.", "number of resources that a player destroys"
        ),
        **_ZAPS,
    },
    "the_matrix": {
        "cooperation_share": share_of_kinds(
            "played",
            [0],
            "The mean weight on cooperate, stag or dove in the mixes that are played.",
            "share of cooperation",
        ),
        "coordination": shared(
            share("The chance that two partners' mixes pick the same strategy.", "coordination"),
            _coordination,
        ),
        "mean_payoff": shared(
            Metric("A game's payoff to one player, paid or still due.", "payoff of a game"),
            lambda payoff, interacted: ratio(payoff, interacted),
        ),
        "interactions": count(
            "interacted", "Games of a focal player.", "number of a player's games"
        ),
    },
    "trade": {
        "trades": count("traded", "By a focal player.", "number of a player's trades"),
        "apple_price": shared(
            amount("Bananas traded for each apple traded.", "price of an apple"),
            lambda exchanged: ratio(abs(exchanged[..., 1]), abs(exchanged[..., 0])),
        ),
        **_FRUIT,
    },
}
