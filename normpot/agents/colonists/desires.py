"""What colonists believe and want, and how they go about it: the two tables of their minds."""

import collections
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, NamedTuple

from normpot.substrates.mars_colony import vocabulary as place
from normpot.substrates.mars_colony.environment import FIELDS
from normpot.substrates.mars_colony.vocabulary import Area, Body, Role

if TYPE_CHECKING:
    from normpot.agents.colonists.mind import Mind

# One colonist's observations, by field.
Percept = collections.namedtuple(  # type: ignore[misc]
    "Percept", [field for fields in FIELDS.values() for field in fields]
)
Test = Callable[["Mind"], bool]
ENOUGH = 90  # A refill goes on well past the level at which the need was felt.

BELIEFS: dict[str, Test] = {
    "storm_warning": lambda mind: mind.storm_cycles > 0,  # Set by a commander's message alone.
    "suffocating": lambda mind: mind.sees.oxygen < 20,
    "starving": lambda mind: mind.sees.energy < 20,
    "injured": lambda mind: mind.sees.health < 50,
    "generator_broken": lambda mind: mind.sees.generator_broken > 0,
    "patients_waiting": lambda mind: mind.sees.patients > 0,
    "should_retire": lambda mind: mind.sees.age >= mind.retirement_age,
    "mission_time": lambda mind: mind.uniform() < mind.mission_probability,
}


class Desire(NamedTuple):
    """A belief raises it, and it lasts until it is met. The strongest is the intention.

    Its plan is to walk to `place` in the state `going`, and to do `deed` there in the state
    `doing`. With `returning`, the plan ends back in the dome.
    """

    name: str
    strength: float
    belief: str
    roles: Collection[Role]
    place: Area
    going: str
    deed: Body
    doing: str
    met: Test
    returning: bool = False


_ALL = tuple(Role)
# fmt: off
DESIRES = (
    Desire("escape_storm",   200, "storm_warning",    _ALL,
           place.DOME,        "escaping_storm",            Body.STAY, "escaping_storm",
           met=lambda mind: mind.storm_cycles <= 0 and mind.is_in(place.DOME)),
    Desire("has_oxygen",     100, "suffocating",      _ALL,
           place.GENERATOR,   "going_to_oxygen_generator", Body.USE,  "breathing",
           met=lambda mind: mind.sees.oxygen >= ENOUGH),
    Desire("has_energy",      25, "starving",         _ALL,
           place.GREENHOUSE,  "going_to_greenhouse",       Body.USE,  "eating",
           met=lambda mind: mind.sees.energy >= ENOUGH),
    Desire("be_healthy",      12, "injured",          _ALL,
           place.MED_BAY,     "going_to_med_bay",          Body.USE,  "waiting_at_med_bay",
           met=lambda mind: mind.sees.health >= ENOUGH),
    Desire("fix_generator",    9, "generator_broken", (Role.ENGINEER,),
           place.GENERATOR,   "going_to_oxygen_generator", Body.WORK, "repairing",
           met=lambda mind: not mind.sees.generator_broken),
    Desire("heal_patients",    7, "patients_waiting", (Role.MEDIC,),
           place.MED_BAY,     "going_to_med_bay",          Body.WORK, "healing",
           met=lambda mind: not mind.sees.patients),
    Desire("retire",           6, "should_retire",    _ALL,
           place.LANDING_PAD, "retiring",                  Body.USE,  "retiring",
           met=lambda mind: False),
    Desire("mine_resources",   5, "mission_time",     (Role.SCAVENGER,),
           place.MINE,        "going_to_mine",             Body.WORK, "mining",
           met=lambda mind: mind.sees.finished_job > 0, returning=True),
)
# fmt: on
# With none of these it wanders in the dome, in the state "idle".
