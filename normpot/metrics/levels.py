"""The metrics of each of Melting Pot's levels. They read only facts, so they serve both engines."""

import inspect
import itertools
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from normpot.core.environment import Array, Facts
from normpot.core.measures import MONEY_METRICS, Metric, Played, amount, share
from normpot.core.tallies import EpisodeResult, Tally
from normpot.metrics.group import gini
from normpot.substrates.commons_harvest import PLENTY

Terms = tuple[Array, ...]  # Arrays with a row for each frame, in NumPy or JAX.


def _sum(values: np.ndarray) -> float:
    return float(values.sum(dtype=np.float64))


def _tally(*sums: np.ndarray) -> Tally:
    """Returns one term's total, or the ratio of two terms' totals."""
    return Tally(*map(_sum, sums))


class Reading(NamedTuple):
    """A metric, and how it follows from the facts that it `reads`."""

    metric: Metric
    reads: tuple[str, ...]
    # Takes those facts, and returns terms to be summed over the frames. With None, the facts are
    # kept frame by frame instead.
    terms: Callable[..., Terms] | None
    value: Callable[..., Tally] = _tally  # Takes those sums, or else those facts.
    for_each_player: bool = (
        False  # Then its terms are [T, P, ...], and a player's value is their sum.
    )


def _ratio(part: Array, whole: Array) -> Terms:
    return part, whole


def _mean(values: Array) -> Terms:
    return values, np.ones(values.shape, bool)


def _shared(
    metric: Metric, terms: Callable[..., Terms], value: Callable[..., Tally] = _tally
) -> Reading:
    """The parameters of `terms` name the facts that it reads."""
    return Reading(metric, tuple(inspect.signature(terms).parameters), terms, value)


def _from_frames(metric: Metric, value: Callable[..., Tally]) -> Reading:
    """For a metric that no sums give. The function's parameters name the facts that it reads."""
    return Reading(metric, tuple(inspect.signature(value).parameters), None, value)


def _added(*facts: Array) -> Terms:
    return (sum(facts[1:], facts[0]),)


def _count(fact: str, definition: str, words: str) -> Reading:
    return Reading(amount(definition, words), (fact,), _added, for_each_player=True)


def _total(fact: str, definition: str, words: str) -> Reading:
    return Reading(amount(definition, words), (fact,), _added)


def _share_of_kinds(fact: str, kinds: list[int], definition: str, words: str) -> Reading:
    return Reading(
        share(definition, words), (fact,), lambda own: _ratio(own[..., np.array(kinds)], own)
    )


def _equality(amounts: np.ndarray) -> Tally:
    return Tally(1 - gini(amounts.tolist())) if amounts.any() else Tally(0, 0)


def _reciprocity(gifts: np.ndarray) -> Tally:
    return _tally(np.minimum(gifts, gifts.T), gifts)


def _monoculture(ripe: Array, unripe: Array) -> Terms:
    return _ratio((ripe + unripe).max(axis=1), ripe + unripe)


def _coordination(interacted: Array, played: Array) -> Terms:
    agreement = (played[:, :, None] * played[:, None]).sum(axis=3)
    return _ratio(agreement * (interacted != 0), interacted != 0)


def _rowing_share(
    rowed: np.ndarray, flailed_anew: np.ndarray, finished: np.ndarray, disqualified: np.ndarray
) -> Tally:
    """Returns the mean over players' races of the share of strokes among strokes and flails.

    Pooling them would favour flailing, since a boat that is flailed takes longer to cross.
    """
    starts = np.flatnonzero((finished + disqualified)[:-1].any(axis=1)) + 1
    strokes, flails = (np.add.reduceat(one, [0, *starts]) for one in (rowed, flailed_anew))
    tried = strokes + flails > 0
    return _tally(*_mean(strokes[tried] / (strokes + flails)[tried]))


def _vote_accuracy(ballot: np.ndarray, impostor: np.ndarray) -> Terms:
    crews = ballot & ~impostor[:, :, None]
    return _ratio(crews & impostor[:, None, :], crews)


COMMON = {
    "reward_rate": _shared(
        Metric(
            "The group's reward in 1,000 frames. Unlike a return, it allows for an episode's "
            "length.",
            "group's reward in 1,000 frames",
        ),
        lambda reward: (reward, np.ones(len(reward), bool)),
        lambda reward, frames: Tally(1000 * _sum(reward), int(frames)),
    ),
    "focal_return": Reading(
        MONEY_METRICS["focal_return"],
        ("reward", "transfer"),
        lambda *both: both,
        for_each_player=True,
    ),
    "frames": _shared(
        amount("The length of an episode.", "length of an episode"),
        lambda reward: (np.ones(len(reward), bool),),
    ),
}
_ZAPS = {"zaps": _count("zapped", "Hits by a focal player.", "number of a player's hits")}
_APPLES = {
    "apples_eaten": _count("ate", "By a focal player.", "number of apples that a player eats")
}
_FRUIT = {
    "fruit_eaten": _count("eaten", "By a focal player.", "amount of fruit that a player eats")
}
_REMOVALS = {
    "removals": _count("removed", "Opponents that a focal player removes.", "number of removals")
}

# By Melting Pot's names. A level's first metric is the one that shows what the level is about.
LEVELS: dict[str, dict[str, Reading]] = {
    "allelopathic_harvest": {
        "monoculture": _shared(
            share("The commonest colour's share of the berries, over all frames.", "monoculture"),
            _monoculture,
        ),
        "berries_planted": _count(
            "planted", "By a focal player.", "number of berries that a player plants"
        ),
        "berries_eaten": _count(
            "eaten", "By a focal player.", "number of berries that a player eats"
        ),
        **_ZAPS,
    },
    "boat_race": {
        "rowing_share": _from_frames(
            share(
                "Of a player's strokes and flails in a race, the strokes, averaged over players "
                "and races. Flails count no more often than a player can row.",
                "share of rowing",
            ),
            _rowing_share,
        ),
        "finish_rate": _shared(
            share(
                "Of the races that a player is still in, those that it finishes.",
                "share of races finished",
            ),
            lambda finished, disqualified: _ratio(finished, finished + disqualified),
        ),
        **_APPLES,
    },
    "clean_up": {
        "dirt": _shared(
            share("The share of the river that is dirty, over all frames.", "share of dirt"),
            lambda dirt: _mean(dirt),
        ),
        "cleaned": _count(
            "cleaned", "Cells cleaned by a focal player.", "number of cells that a player cleans"
        ),
        **_APPLES,
        **_ZAPS,
    },
    "coins": {
        "others_coin_share": _shared(
            share(
                "Of the coins taken, those of the other player's colour.",
                "share of the other's coins among those taken",
            ),
            lambda own_coin, other_coin: _ratio(other_coin, own_coin + other_coin),
        ),
        "coins_taken": Reading(
            amount("By a focal player.", "number of coins that a player takes"),
            ("own_coin", "other_coin"),
            _added,
            for_each_player=True,
        ),
    },
    "collaborative_cooking": {
        "soups": _total("delivered", "Delivered in an episode.", "number of soups"),
        "work_equality": _shared(
            share(
                "1 − the Gini coefficient of the tomatoes potted and soups plated and delivered.",
                "equality of work",
            ),
            lambda deposited, plated, delivered: _added(deposited, plated, delivered),
            _equality,
        ),
        "handovers": _total("gave", "Things passed over a counter.", "number of handovers"),
    },
    "commons_harvest": {
        "apples_left": _from_frames(
            amount("On the map when the episode ends.", "number of apples left"),
            lambda apples: Tally(int(apples[-1])),
        ),
        "scarce_share": _shared(
            share(
                "Of the apples eaten, those with under three others near.",
                "share of scarce apples among those eaten",
            ),
            lambda ate, apples_near: _ratio(ate * (apples_near < PLENTY), ate),
        ),
        **_APPLES,
        **_ZAPS,
    },
    "coop_mining": {
        "gold_share": _share_of_kinds(
            "extracted", [1], "Of the players' extractions, those of gold.", "share of gold"
        ),
        "gold_success": _shared(
            share("Of the hits on gold, those that paid.", "share of hits on gold that pay"),
            lambda mined, extracted: _ratio(extracted[..., 1], mined[..., 1]),
        ),
        "ore_extracted": _count(
            "extracted", "By a focal player.", "amount of ore that a player extracts"
        ),
    },
    "daycare": {
        "meals_provided": _total(
            "fed", "Fruit that a parent picks and a child eats.", "number of meals provided"
        ),
        "starvations": _total("starved", "Of a child, in an episode.", "number of starvations"),
        **_FRUIT,
    },
    "externality_mushrooms": {
        "cooperation_share": _share_of_kinds(
            "eaten",
            [1, 2],
            "Of the mushrooms eaten, the green and blue ones, which pay others.",
            "share of cooperation",
        ),
        "mushrooms_eaten": _count(
            "eaten", "By a focal player.", "number of mushrooms that a player eats"
        ),
        **_ZAPS,
    },
    "factory_of_the_commons": {
        "cooperation_share": _share_of_kinds(
            "deposited",
            [0],
            "Of the cubes put in machines, those in one that gives a cube back.",
            "share of cooperation",
        ),
        "cubes_left": _from_frames(
            amount("On the map when the episode ends.", "number of cubes left"),
            lambda cubes: Tally(int(cubes[-1])),
        ),
        **_APPLES,
    },
    "gift_refinements": {
        "refined_share": _shared(
            share(
                "Of the tokens consumed, those that gifts had refined.", "share of refined tokens"
            ),
            lambda consumed: _ratio(consumed[..., 1:], consumed),
        ),
        "reciprocity": _shared(
            share("Of the gifts, those matched by one in return in the episode.", "reciprocity"),
            lambda gave: (gave,),
            _reciprocity,
        ),
        "gifts": _count("gave", "By a focal player.", "number of a player's gifts"),
    },
    "grid_land": {
        "energy_made": _count(
            "made_energy",
            "Reactions of side products that a focal player carries.",
            "amount of energy that a player makes",
        ),
        "food_metabolized": _count(
            "metabolized", "By a focal player.", "amount of food that a player metabolizes"
        ),
        "distraction": _shared(
            share("Share of player-frames paid for holding a distractor.", "distraction"),
            lambda distracted: _mean(distracted),
        ),
    },
    "hidden_agenda": {
        "crew_wins": _from_frames(
            share("Share of episodes, ties included.", "share of the crew's wins"),
            lambda won: Tally(int(won[:, :2].any())),
        ),
        "vote_accuracy": _shared(
            share(
                "Of the crew's votes as they stand when counted, those against an impostor.",
                "accuracy of votes",
            ),
            _vote_accuracy,
        ),
        "gems_deposited": _total("deposited", "In an episode.", "number of gems deposited"),
    },
    "paintball__capture_the_flag": {
        "captures": _total("captured_flag", "By both teams.", "number of captures"),
        "capture_rate": _shared(
            share("Of the flags picked up, those brought home.", "share of flags brought home"),
            lambda captured_flag, took_flag: _ratio(captured_flag, took_flag),
        ),
        **_REMOVALS,
    },
    "paintball__king_of_the_hill": {
        "hill_held": _shared(
            share("Share of frames in which a team holds the hill.", "share of time held"),
            lambda holds_hill: _mean(holds_hill.any(axis=1)),
        ),
        "hill_painted": _count(
            "painted_hill", "Cells, by a focal player.", "number of hill cells that a player paints"
        ),
        **_REMOVALS,
    },
    "predator_prey": {
        "prey_caught": _shared(
            amount("In an episode. One that two predators share is one.", "number of prey caught"),
            lambda caught: (caught.any(axis=1),),
        ),
        "defence_rate": _shared(
            share(
                "Of the attacks on prey, those that a group repels.", "share of attacks repelled"
            ),
            lambda repelled, caught: (repelled, caught),
            lambda repelled, caught: Tally(_sum(repelled), _sum(repelled) + _sum(caught)),
        ),
        "acorn_share": _shared(
            share("Of the apples and acorns eaten, the acorns.", "share of acorns"),
            lambda ate_acorn, ate: _ratio(ate_acorn, ate_acorn + ate),
        ),
    },
    "territory": {
        "territory_owned": _shared(
            amount("Resources that a player owns, over all frames.", "size of a territory"),
            lambda owned: _mean(owned),
        ),
        "territory_equality": _shared(
            share(
                "1 − the Gini coefficient of the players' mean territories.",
                "equality of territories",
            ),
            lambda owned: (owned,),
            _equality,
        ),
        "resources_destroyed": _count(
            "destroyed", "By a focal player.", "number of resources that a player destroys"
        ),
        **_ZAPS,
    },
    "the_matrix": {
        "cooperation_share": _share_of_kinds(
            "played",
            [0],
            "The mean weight on cooperate, stag or dove in the mixes that are played.",
            "share of cooperation",
        ),
        "coordination": _shared(
            share("The chance that two partners' mixes pick the same strategy.", "coordination"),
            _coordination,
        ),
        "mean_payoff": _shared(
            Metric("A game's payoff to one player, paid or still due.", "payoff of a game"),
            lambda payoff, interacted: _ratio(payoff, interacted),
        ),
        "interactions": _count(
            "interacted", "Games of a focal player.", "number of a player's games"
        ),
    },
    "trade": {
        "trades": _count("traded", "By a focal player.", "number of a player's trades"),
        "apple_price": _shared(
            amount("Bananas traded for each apple traded.", "price of an apple"),
            lambda exchanged: _ratio(abs(exchanged[..., 1]), abs(exchanged[..., 0])),
        ),
        **_FRUIT,
    },
}


def terms(readings: Mapping[str, Reading], facts: Facts) -> dict[str, Array]:
    """Returns the terms of all readings in some frames, each under its reading's name and place."""
    return {
        f"{name} {place}": term
        for name, reading in readings.items()
        if reading.terms
        for place, term in enumerate(reading.terms(*(facts[fact] for fact in reading.reads)))
    }


def measure(readings: Mapping[str, Reading], played: Played) -> EpisodeResult:
    """Returns the readings' values in an episode."""
    seats = played.config.focal_players
    result = EpisodeResult("", {}, [{} for _ in seats])
    for name, reading in readings.items():
        if reading.terms:
            keys = (f"{name} {place}" for place in itertools.count())
            values = [
                played.sums[key] for key in itertools.takewhile(played.sums.__contains__, keys)
            ]
        else:
            values = [played.trace[fact] for fact in reading.reads]
        if reading.for_each_player:
            totals = np.hstack([one.reshape(len(one), -1) for one in values]).sum(axis=1).tolist()
            for seat, own in zip(seats, result.players, strict=True):
                own[name] = Tally(totals[seat])
        else:
            result.shared[name] = reading.value(*values)
    return result
