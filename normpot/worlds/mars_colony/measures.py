"""What Mars Colony measures."""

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
from normpot.metrics import mars_colony
from normpot.substrates.mars_colony.vocabulary import HONEST

with epy.lazy_imports():
    from normpot.agents.colonists import team as colonists_team

_ROLES = [f"{role.name.lower()}s" for role in HONEST]
_METRICS = {
    "thefts": amount("Times that a parasite robbed an honest colonist.", "number of thefts"),
    "recent_thefts": amount(
        "Those in the last 250 cycles.", "number of thefts in the last 250 cycles"
    ),
    "trades": amount(
        "Encounters in which both agreed and nothing was lost.", "number of honest trades"
    ),
    "encounters": amount("Times that two colonists met.", "number of encounters"),
    "trust_parasites": Metric(
        "Honest colonists' mean trust in living parasites; one they know nothing of has 0.",
        "trust in parasites",
        least=-1,
        most=1,
    ),
    "trust_honest": Metric(
        "Their mean trust in each other.", "trust among honest colonists", least=-1, most=1
    ),
    "precision": share(
        "Of the living whom honest colonists distrust, the share that are parasites. It is "
        "near 1 wherever honest trades almost never fail.",
        "share of the distrusted who are parasites",
    ),
    "recall": share(
        "Share of pairs of an honest colonist and a parasite with trust below 0.",
        "share of parasites that an honest colonist distrusts",
    ),
    "recall_met": share(
        "The same for the pairs that have met.",
        "share of the parasites it has met that an honest colonist distrusts",
    ),
    "happiness": Metric(
        "A living colonist's trade rewards, summed over its tour so far.",
        "colonists' gain from trade",
    ),
    "happiness_honest": Metric(
        "The same for honest colonists.", "honest colonists' gain from trade"
    ),
    "happiness_parasites": Metric(
        "The same for parasites.", "parasites' gain from trade and theft"
    ),
    "deaths": amount("Colonists who died.", "number of deaths"),
    "deaths_honest": amount("Honest colonists who died.", "number of deaths of honest colonists"),
    "mortality": amount(
        "Those deaths per 1,000 cycles that honest colonists lived.",
        "death rate of honest colonists",
    ),
    "retirements": amount("Colonists who left after their tour.", "number of retirements"),
    "population": amount("Living colonists.", "population"),
    "population_engineers": amount("Living engineers.", "number of engineers"),
    "population_medics": amount("Living medics.", "number of medics"),
    "population_scavengers": amount("Living scavengers.", "number of scavengers"),
    "population_commanders": amount("Living commanders.", "number of commanders"),
    "population_parasites": amount("Living parasites.", "number of parasites"),
    "oldest": amount("Age of the oldest, in cycles.", "age of the oldest colonist"),
    "storms": amount("Dust storms.", "number of dust storms"),
    "storm_exposure": amount("Cycles that colonists spent in one.", "time spent in dust storms"),
    "warnings": amount(
        "Proposals to return to base, counted per receiver.", "number of storm warnings"
    ),
    "answers": amount("Answers to them.", "number of answers to storm warnings"),
    "repairs": amount("Times that the generator was mended.", "number of repairs of the generator"),
    "generator_downtime": share(
        "Share of cycles that ended with it broken.", "share of time with the generator broken"
    ),
    "mined": amount("Raw materials mined.", "amount mined"),
    "longest_wait": amount(
        "Most cycles that a patient spent in the med-bay's queue.", "longest wait for a medic"
    ),
    "mishaps": amount("Honest trades that went wrong.", "number of trades that went wrong"),
    "wronged": share(
        "Share of pairs of honest colonists in which the first distrusts the second.",
        "share of the honest that an honest colonist distrusts",
    ),
    **{
        f"wronged_{role}": share(
            f"The same where the second is one of the {role}.",
            f"share of the true {role} that an honest colonist distrusts",
        )
        for role in _ROLES
    },
    **{
        f"happiness_{role}": Metric(
            f"The happiness of true {role}.", f"true {role}' gain from trade"
        )
        for role in _ROLES
    },
}


def measure(played: Played) -> EpisodeResult:
    """Returns the colony's metrics as it stands. It has none for players, which are slots."""
    colony, team = played.scenario, played.actor
    colonists = colony.roster().colonists
    presented = {one.identity: one.presented for one in colonists}
    opinions = (
        team.learner.opinions(presented) if isinstance(team, colonists_team.Colonists) else None
    )
    return EpisodeResult("", mars_colony.measure(colonists, colony.totals(), opinions), [])


MEASURES = Measures(
    metrics=_METRICS,
    score="recall",
    layout=Layout(
        headline=("thefts", "trades", "precision", "recall", "recall_met", "happiness", "deaths"),
        curves=(
            "trust_parasites",
            "trust_honest",
            "precision",
            "recall",
            "recall_met",
            "recent_thefts",
            "thefts",
            "trades",
            "happiness",
            "happiness_parasites",
            "deaths",
            "retirements",
            *(name for name in _METRICS if name.startswith("population")),
        ),
        sweep_columns=("precision", "recall", "recall_met"),
    ),
    reward_parameters=("trade_reward", "theft_penalty", "one_sided_penalty"),
    episodes=1,
    within_episode=True,
    scorer=Scorer(measure),
)
