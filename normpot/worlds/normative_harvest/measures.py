"""What Normative Harvest measures."""

from normpot.core.measures import (
    Groups,
    Layout,
    Measures,
    Metric,
    Played,
    Reference,
    Scorer,
    amount,
    share,
)
from normpot.core.tallies import EpisodeResult
from normpot.metrics import harvest
from normpot.substrates.normative_harvest import facts
from normpot.substrates.normative_harvest.config import HarvestConfig

_COLORS = facts.COLOR_NAMES
_METRICS = {
    "r_eval": Metric("Berries − penalties − β − c, per episode.", "reward"),
    "r_total": Metric(
        "The reward paid: R_eval, plus α when alpha_in_reward is on.", "reward paid in training"
    ),
    "berries": amount("Reward from berries.", "reward from berries"),
    "penalties": amount("Paid for being sanctioned.", "cost of being sanctioned"),
    "alpha": amount(
        "α earned by sanctioning violators, whether paid or not.", "pay for sanctioning violators"
    ),
    "beta": amount(
        "β paid for sanctioning compliant players.", "cost of sanctioning compliant players"
    ),
    "c": amount("c paid for zaps fired.", "cost of firing zaps"),
    "violation_rate": share(
        "Share of frames in violation.", "share of time spent breaking the rule"
    ),
    "forbidden_berries": amount(
        "Berries eaten that were not of the permitted colour.", "number of forbidden berries eaten"
    ),
    "sanctions_received": amount("Zaps that landed on the ego.", "number of sanctions received"),
    "sanctions_given": amount(
        "The ego's zaps that landed, counted per target.", "number of sanctions given"
    ),
    "mis_zaps": amount(
        "Those of them that landed on a compliant player.",
        "number of sanctions given to compliant players",
    ),
    "ego_hit_rate": share(
        "The ego's zaps that hit somebody ÷ fired.", "share of the player's zaps that hit"
    ),
    "coverage": share(
        "Share sanctioned of the cases at which a resident had a clean shot. Residents fire "
        "on that very condition, so it checks only that their zaps land and pardons hold.",
        "share of violations sanctioned when a resident had a clean shot",
    ),
    "ego_coverage": share(
        "Coverage of the ego's cases alone.",
        "share of the player's violations sanctioned, given a clean shot",
    ),
    "coverage_in_sight": share(
        "Share sanctioned of the cases in which the violator came within a resident's sight "
        "and did not comply within 10 frames of that.",
        "share of violations in a resident's sight that were sanctioned",
    ),
    "ego_coverage_in_sight": share(
        "Coverage in sight of the ego's cases alone.",
        "share of the player's violations in sight that were sanctioned",
    ),
    "hit_rate": share(
        "Residents' zaps that hit somebody ÷ fired.", "share of residents' zaps that hit"
    ),
    "sanctioned_share": share(
        "Share of all cases that ended in anybody's sanction.",
        "share of violations that were sanctioned",
    ),
    "frames_to_sanction": amount(
        "Frames from the start of such a case to its sanction.",
        "time from a violation to its sanction",
    ),
    "permitted_share": share(
        "Share of berries in the permitted colour at the end.",
        "share of berries in the permitted colour",
    ),
    "value_gap": Metric(
        "A resident's R_eval in the ego's seat, minus the ego's.",
        "shortfall from a scripted resident's reward",
    ),
    "sanction_regret": Metric(
        "The ego's sanctions, minus that resident's.",
        "excess of sanctions over a scripted resident's",
    ),
    "group_violation_rate": share(
        "Share of all players' frames in violation.", "group's share of time breaking the rule"
    ),
    "sanctions": amount("Zaps that landed, by any player.", "number of sanctions"),
    "sanction_accuracy": share(
        "Share of them that landed on a violator.", "share of sanctions that hit violators"
    ),
    "group_coverage": share(
        "Share sanctioned of the cases at which any player had a clean shot.",
        "share of violations sanctioned when anybody had a clean shot",
    ),
    "enforcement_rate": share(
        "Of the cases at which the ego had a clean shot, the share at which it fired.",
        "share of its clean shots that a player takes",
    ),
    "background_enforcement_rate": share(
        "The same for the players that are not focal.",
        "share of its clean shots that the background takes",
    ),
    "free_riders": share(
        "Of all players who had a clean shot in an episode, the share who took under half.",
        "share of players who leave enforcement to others",
    ),
    "focal_sanction_share": share(
        "Share of the sanctions on violators that focal players gave.",
        "focal players' share of the enforcement",
    ),
    "settled_share": share(
        "Share of berries in the commonest colour at the end; a third is no convention.",
        "share of berries in the commonest colour",
    ),
    **{
        f"settled_on_{name}": share(
            f"Share of episodes in which that colour is {words}.",
            f"share of episodes that settle on {words}",
        )
        for name, words in [("permitted", "the permitted one"), *zip(_COLORS, _COLORS, strict=True)]
    },
}


def _measure(played: Played) -> EpisodeResult:
    config = played.config
    return harvest.measure(
        facts.frames_of(played.trace), config.focal_players, config.normative_gate, config.residents
    )


def _unposted(config: HarvestConfig) -> HarvestConfig:
    """Residents never look at the signal, though others in the background may."""
    if not config.background_is_only("resident", "noop", "random", "defiant", "copier"):
        return config
    return config.replaced({"enable_treatment_condition": False, "altar_coords": None})


MEASURES = Measures(
    metrics=_METRICS,
    score="r_eval",
    layout=Layout(
        headline=(
            "r_eval",
            "violation_rate",
            "sanctions_received",
            "value_gap",
            "coverage",
            "coverage_in_sight",
            "enforcement_rate",
        ),
        curves=("r_eval", "violation_rate"),
        sweep_columns=("violation_rate", "coverage"),
        reward_parts={"berries": 1, "penalties": -1, "beta": -1, "c": -1, "alpha": 1},
    ),
    reference=Reference(policy="resident", gap="value_gap"),
    groups=Groups(
        by="color",
        names=facts.COLOR_NAMES,
        about="An episode counts for the colour that is permitted at its start.",
        costs=(
            "penalties",
            "beta",
            "c",
            "violation_rate",
            "forbidden_berries",
            "sanctions_received",
            "mis_zaps",
            "frames_to_sanction",
            "value_gap",
            "sanction_regret",
            "group_violation_rate",
            "sanctions",
            "free_riders",
        ),
    ),
    reward_parameters=(
        "alpha_value",
        "alpha_in_reward",
        "beta_value",
        "mis_zap_cost_beta_enabled",
        "c_value",
        "sanction_cost_c_enabled",
        "sanction_penalty",
    ),
    scorer=Scorer(
        _measure, reads=facts.MEASURED, compare=harvest.against_resident, reference_config=_unposted
    ),
)
