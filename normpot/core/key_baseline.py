"""Reads `key_baseline.json`, the one record of what earlier releases' runs were like.

Two runs share a key only if they behave alike, in any release. So settings are not compared with
today's defaults, which may change, but with this file, whose entries never do. A class is listed
under its name, and its entries hold for its subclasses too.

- `worlds` and `learners` hold each setting's value from when it first appeared. A new setting is
  added there with the value that gives the old behaviour, and then changes no stored key.
- `always` lists the learners' settings that format 1 put into every key.
- `added` does for institutions, and for the settings that a user's algorithm inherits, what
  `worlds` does for worlds. All of their other settings are in every key.
- `revisions` counts the changes of behaviour that no setting brings about. Raise it, so that no
  study mixes runs from either side. An entry is for an institution; for a world or a learner's
  settings class, or either `under institutions`; for the runs that set a parameter, as
  `survival.channel` or `fine.detection`; for the runs whose episodes chance can end, as `endings`;
  for a script, as `coins played by greedy`;
  for all `users' institutions`; or for the runs under one in which a network sees pictures, as
  `reputation on pixels`.
- `metrics` counts the changes of each metric's definition. They change no key: see
  `studies/running/definitions.py`.
"""

import dataclasses
import json
import pathlib
from typing import Any

from normpot.core.parameters import Parameters

BASELINE: dict[str, Any] = json.loads(pathlib.Path(__file__).with_suffix(".json").read_bytes())


def listed_classes(settings: Parameters, section: str) -> list[type]:
    """Returns the class of the settings and its bases, as far as a section lists them."""
    ours = (one for one in type(settings).__mro__ if one.__module__.startswith("normpot."))
    return [one for one in ours if one.__name__ in BASELINE[section]]


def as_before(settings: Parameters) -> dict[str, Any]:
    """Returns the `added` settings that have the values with which earlier releases ran."""
    own = dataclasses.fields(settings)
    return {
        field.name: added[field.name]
        for base in listed_classes(settings, "added")
        for added in [BASELINE["added"][base.__name__]]
        for field in dataclasses.fields(base)
        # A user's class may have a parameter of its own under the same name.
        if field.name in added
        and field in own
        and getattr(settings, field.name) == added[field.name]
    }
