"""A run's key: the name under which a study's folder stores it.

Two runs share a key only if they behave alike, in any release. So settings are not compared with
today's defaults, which may change, but with `key_baseline.json`, whose entries never do:

- `worlds` and `learners` hold each setting's value from when it first appeared. A new setting is
  added there with the value that gives the old behaviour, and then changes no stored key.
- `always` lists the learners' settings that format 1 put into every key.
- `added to every algorithm` lists settings that a user's algorithm has inherited since format 1.
  They count only where they differ from their defaults.
- `revisions` counts the changes of behaviour that no setting brings about. Raise it, so that no
  study mixes runs from either side. An entry is for an institution; for a world or a learner's
  settings class, or either `under institutions`; for the runs that set a parameter, as
  `survival.channel` or `fine.detection`; for the runs whose episodes chance can end, as `endings`;
  for all `users' institutions`; or for the runs under one in which a network sees pictures, as
  `reputation on pixels`.
- `metrics` counts the changes of each metric's definition. They change no key: see
  `studies/running/definitions.py`.
"""

import hashlib
import json
import operator
import pathlib
from collections.abc import Mapping
from typing import Any

from normpot.core.agents import LearnerConfig
from normpot.core.config import WorldConfig
from normpot.core.parameters import Parameters

BASELINE: dict[str, Any] = json.loads(
    pathlib.Path(__file__).with_name("key_baseline.json").read_bytes()
)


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
    world: str, config: WorldConfig, learner: LearnerConfig, pixels: bool
) -> dict[str, Any]:
    """Returns what a world's parameters and a learner's settings contribute to a key."""
    name = learner.BASELINE_NAME
    of_a_user = set(learner.names()).difference(BASELINE["added to every algorithm"])
    always = BASELINE["always"].get(name, () if name in BASELINE["learners"] else of_a_user)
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
    part["config"] |= config.governance.as_dict()  # All of it, so that no default matters.
    part["config"] |= config.seating.values()
    revisions = {key: count for key, count in BASELINE["revisions"].items() if key in parts}
    return part | {"revisions": revisions} if revisions else part
