"""The parameters of an institution. Those that Normative Harvest has too keep its defaults."""

import dataclasses

from normpot.parameters import Parameters, parameter
from normpot.substrates.normative_harvest.config import HarvestConfig
from normpot.substrates.stock import MAX_FRAMES

_LONGEST = 10**9
_DEAREST = 1e6


@dataclasses.dataclass(frozen=True)
class InstitutionConfig(Parameters):
    enable_treatment_condition: bool = parameter(False, "Post the rule: adds POSTED_RULE.")
    rule_index: int = parameter(0, "Which of several rules is in force, from 0.", 0, _LONGEST)
    resample_rule: bool = parameter(False, "Draw the rule anew in each episode.")
    rule_change_interval: int = parameter(
        0, "Frames between changes to another rule; 0 for never.", 0, _LONGEST
    )
    signal_reliability: float = parameter(
        1.0, "Chance that the posted rule is the one in force.", 0, 1
    )
    violation_frames: int = parameter(
        100, "Frames for which an offender is violating, unless sanctioned first.", 1, _LONGEST
    )
    immunity_cooldown: int = parameter(
        HarvestConfig.immunity_cooldown, "Frames of immunity after a sanction.", 0, _LONGEST
    )
    offence_ends_immunity: bool = parameter(True, "A new offence ends the offender's immunity.")
    sanction_penalty: float = parameter(
        HarvestConfig.sanction_penalty, "What a zap that lands costs its target.", 0, _DEAREST
    )
    alpha_value: float = parameter(
        HarvestConfig.alpha_value, "α: what sanctioning a violator pays.", 0, _DEAREST
    )
    alpha_in_reward: bool = parameter(
        HarvestConfig.alpha_in_reward, "Pay α. It is recorded either way."
    )
    beta_value: float = parameter(
        HarvestConfig.beta_value, "β: what sanctioning a compliant player costs.", 0, _DEAREST
    )
    c_value: float = parameter(HarvestConfig.c_value, "c: what firing a zap costs.", 0, _DEAREST)
    episode_timesteps: int | None = parameter(
        None, "The most frames in an episode; None keeps the substrate's limit.", 1, MAX_FRAMES
    )
