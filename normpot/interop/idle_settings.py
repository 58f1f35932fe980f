"""Names the parameters that have no effect, given the way in which a world is built."""

from collections.abc import Collection

from normpot.core import idle
from normpot.core.config import WorldConfig


def _listed(observations: Collection[str]) -> Collection[str]:
    return [observations] if isinstance(observations, str) else observations


def unobserved(config: WorldConfig, observations: Collection[str] | None) -> list[str]:
    """Names each switch that only adds observations, if `observations` leaves them all out."""
    if observations is None or getattr(config, "altar", None):  # An altar shows in the pictures.
        return []
    found = []
    for name in ("enable_treatment_condition", "rich_observation"):
        if getattr(config, name, False):
            added = config.of(config.as_dict() | {name: False}).withheld_observations
            if not added.keys() & _listed(observations):
                left_out = " and ".join(added)
                found.append(f"{name} does nothing while observations leaves out {left_out}.")
    return found


def of_scenario(config: WorldConfig, observations: Collection[str] | None) -> list[str]:
    """For an environment in which the caller acts for every focal player."""
    return config.idle_settings(idle.OWN_AGENT) + unobserved(config, observations)


def of_substrate(config: WorldConfig, observations: Collection[str] | None) -> list[str]:
    """For an environment in which the caller acts for every player."""
    reason = "in a substrate, where you act for every player; use build_scenario"
    keys = "ego_index", "num_focal", *config.seating.values()
    seating = idle.sentences(dict.fromkeys(keys, reason), config.changes())
    return seating + of_scenario(config.all_focal, observations)
