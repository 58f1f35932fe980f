"""A run's key: the name under which a study's folder stores it.

`key_baseline.py` says how it stays the same from release to release.
"""

import hashlib
import json
import operator
from collections.abc import Mapping
from typing import Any

from normpot.core import key_baseline
from normpot.core.agents import LearnerConfig
from normpot.core.config import WorldConfig
from normpot.core.key_baseline import BASELINE
from normpot.core.parameters import Parameters


def fingerprint(value: Any) -> str:
    """Takes JSON's types, and the members of a population."""
    text = json.dumps(value, sort_keys=True, default=operator.attrgetter("identity"))
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def baseline_form(value: Any) -> Any:
    """Returns a value as the baseline holds it: as in JSON, with a map reduced to its hash."""
    if isinstance(value, str) and "\n" in value:
        return f"sha256:{fingerprint(value)}"
    return list(value) if isinstance(value, tuple) else value


def _departures(settings: Parameters, baseline: Mapping[str, Any]) -> dict[str, Any]:
    """A setting that the baseline lacks, as in a user's own world, is compared with its default."""
    values = settings.as_dict()
    return {
        field.name: values[field.name]
        for field in settings.fields()
        if baseline_form(values[field.name])
        != baseline.get(field.name, baseline_form(field.default))
    }


def of_settings(
    world: str, config: WorldConfig, learner: LearnerConfig, pixels: bool, policy: str | None
) -> dict[str, Any]:
    """Returns what a world, a learner and any scripts contribute to a key."""
    name = next((one.__name__ for one in key_baseline.listed_classes(learner, "learners")), "")
    of_a_user = set(learner.names()).difference(key_baseline.as_before(learner))
    always = BASELINE["always"].get(name, ()) if name else of_a_user
    part: dict[str, Any] = {
        "config": _departures(config, BASELINE["worlds"].get(world, {})),
        "learner": {key: value for key, value in learner.as_dict().items() if key in always}
        | _departures(learner, BASELINE["learners"].get(name, {})),
    }
    parts = [world, name]
    parts += [f"{one} under institutions" for one in parts if config.governance.institutions]
    for kind, one in zip(config.governance.names, config.governance.institutions, strict=True):
        is_ours = type(one).__module__.startswith("normpot.")
        entry = kind if is_ours else "users' institutions"
        parts += [entry] + [f"{entry} on pixels"] * pixels
        parts += [f"{kind}.{key}" for key in one.changes()]
    parts += [f"{world}.{key}" for key in part["config"]] + ["endings"] * config.ends_by_chance
    scripts = policy, *(one.name for one in config.seating.background)
    parts += [f"{world} played by {name}" for name in scripts]
    part["config"] |= config.governance.as_dict()  # All of it, so that no default matters.
    part["config"] |= config.seating.values()
    revisions = {key: count for key, count in BASELINE["revisions"].items() if key in parts}
    return part | {"revisions": revisions} if revisions else part
