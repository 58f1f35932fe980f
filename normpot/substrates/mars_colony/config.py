"""The parameters of Mars Colony."""

import dataclasses
from typing import Any

from normpot.core.config import WorldConfig
from normpot.core.errors import InputError
from normpot.core.idle import CHECKPOINT
from normpot.core.institution import View
from normpot.core.parameters import Needs, parameter
from normpot.substrates.mars_colony.vocabulary import HONEST, SIDE, Role

MAX_COLONISTS = 500
VIEW_RADIUS = 5
_LONGEST = 10**9
_RATES = ("move_energy", "rest_energy", "work_energy", "trade_energy")
_JOB_RATES = ("repair_energy", "heal_energy", "mine_energy")
# What `harsh` multiplies.
HARSH = {
    **dict.fromkeys(_RATES + _JOB_RATES, 40),
    **{"oxygen_rate": 60, "storm_energy": 12, "theft_energy": 3, "health_loss": 3},
}
_DISGUISES = ("any", *(role.name.lower() for role in HONEST))


def _target(default: int, name: str) -> Any:
    return parameter(default, f"{name} that the shuttle keeps up.", 0, MAX_COLONISTS)


def _amount(default: float, doc: str, needs: Needs = ()) -> Any:
    return parameter(default, doc, 0, 100, needs=needs)


def _chance(default: float, doc: str, needs: Needs = ()) -> Any:
    return parameter(default, doc, 0, 1, needs=needs)


@dataclasses.dataclass(frozen=True)
class ColonyConfig(WorldConfig):
    episode_timesteps: int = parameter(6000, "Cycles that a colony runs for.", 1, _LONGEST)
    harsh: bool = parameter(False, "Multiply the costs of living, storms and theft.")

    num_engineers: int = _target(16, "Engineers")
    num_medics: int = _target(10, "Medics")
    num_scavengers: int = _target(8, "Scavengers")
    num_commanders: int = _target(4, "Commanders")
    num_parasites: int = _target(12, "Parasites")
    max_colony_size: int = parameter(60, "The cap, and the number of avatars.", 1, MAX_COLONISTS)
    enable_supply_shuttle: bool = parameter(True, "Replace those who leave.")
    shuttle_interval: int = parameter(
        1, "Cycles between its landings.", 1, _LONGEST, needs="enable_supply_shuttle"
    )
    enable_retirement: bool = parameter(True, "Colonists leave after their tour.")
    retirement_age: int = parameter(2000, "Cycles in a tour.", 1, _LONGEST)
    staggered_ages: bool = parameter(True, "Founders start at random points of their tours.")
    enable_death: bool = parameter(True, "A colonist without health dies.")

    oxygen_model: str = parameter(
        "constant",
        "Where oxygen is spent: constant, wasteland, generator (while broken) or zone (outdoors).",
        choices=("constant", "wasteland", "generator", "zone"),
    )
    oxygen_rate: float = _amount(0.01, "Oxygen spent in a cycle.")
    wasteland_oxygen_factor: float = _amount(1.2, "Its factor in the wasteland.")
    storm_oxygen_factor: float = _amount(
        2.0, "Its further factor in a storm.", needs="storm_probability"
    )
    energy_model: str = parameter(
        "movement",
        "What costs energy: movement, action (a job done), work (a cycle of it) or per_action.",
        choices=("movement", "action", "work", "per_action"),
    )
    move_energy: float = _amount(
        0.01,
        "For a step, under movement and per_action.",
        needs={"energy_model": ("movement", "per_action")},
    )
    rest_energy: float = _amount(
        0.005,
        "For a cycle at rest, under movement and per_action.",
        needs={"energy_model": ("movement", "per_action")},
    )
    job_energy: float = _amount(
        5.0,
        "For a repair, a treatment or a load, under action.",
        needs={"energy_model": ("action",)},
    )
    work_energy: float = _amount(
        0.05, "For a cycle of work, under work.", needs={"energy_model": ("work",)}
    )
    repair_energy: float = _amount(
        0.05, "For a cycle of repair, under per_action.", needs={"energy_model": ("per_action",)}
    )
    heal_energy: float = _amount(
        0.03, "For a cycle of healing, under per_action.", needs={"energy_model": ("per_action",)}
    )
    mine_energy: float = _amount(
        0.1, "For a cycle of mining, under per_action.", needs={"energy_model": ("per_action",)}
    )
    trade_energy: float = _amount(
        0.02, "For a trade, under per_action.", needs={"energy_model": ("per_action",)}
    )
    storm_energy: float = _amount(
        1.0, "For a cycle in a storm, under every model.", needs="storm_probability"
    )
    health_loss: float = _amount(1.0, "Health lost in a cycle without oxygen or energy.")
    refill_rate: float = _amount(10.0, "Oxygen or energy that a facility gives in a cycle.")
    heal_rate: float = _amount(10.0, "Health that a medic gives a patient in a cycle.")

    storm_probability: float = _chance(0.01, "Chance that a storm starts in a calm cycle.")
    storm_duration: int = parameter(
        15, "Cycles in a storm.", 1, _LONGEST, needs="storm_probability"
    )
    oxygen_generator_break_probability: float = _chance(0.05, "Chance of a fault in a cycle.")
    repair_cycles: int = parameter(1, "Cycles of work that a repair takes.", 1, _LONGEST)
    repair_in_trades: bool = parameter(True, "An engineer's trade mends a broken generator.")
    mining_cycles: int = parameter(5, "Cycles of work for a load.", 1, _LONGEST)
    mining_yield: int = parameter(5, "Raw materials in a load.", 0, 10**6)

    trade_range: int = parameter(3, "Cells across and down within which two can meet.", 0, SIDE)
    trade_cooldown: int = parameter(10, "Cycles without an encounter after one.", 0, _LONGEST)
    trade_reward: float = parameter(20.0, "For getting goods, by trade or by theft.", 0, 1e6)
    theft_penalty: float = parameter(20.0, "For being robbed.", 0, 1e6)
    one_sided_penalty: float = parameter(1.0, "If an honest partner has nothing to give.", 0, 1e6)
    theft_energy: float = _amount(10.0, "Taken from a victim who has no raw materials.")
    parasite_honesty: float = _chance(
        0.0, "Chance that a parasite trades as the role it presents.", needs="num_parasites"
    )
    parasite_disguise: str = parameter(
        "any", "The role that parasites present.", choices=_DISGUISES, needs="num_parasites"
    )

    alpha: float = _chance(0.2, "The colonists' learning rate.")
    epsilon: float = _chance(0.2, "Chance that a colonist decides on a trade at random.")
    mission_probability: float = _chance(0.2, "Chance in a cycle that a scavenger wants to mine.")
    patience: int = parameter(
        100, "Cycles that a colonist waits at a facility before it gives up.", 1, _LONGEST
    )

    trade_noise: float = _chance(0.0, "Chance that an honest trade goes wrong, like a theft.")
    parasite_lying: float = _chance(
        0.0, "Chance that a parasite reverses the verdicts it tells.", needs="num_parasites"
    )

    def check_together(self) -> None:
        if not (total := sum(self.targets.values())):
            raise InputError("every target is 0; raise one, such as num_engineers")
        if total > self.max_colony_size:
            raise InputError(
                f"the targets add up to {total}, above max_colony_size={self.max_colony_size}; "
                "lower them or raise the cap"
            )

    @property
    def targets(self) -> dict[Role, int]:
        return {role: getattr(self, f"num_{role.name.lower()}s") for role in Role}

    @property
    def disguises(self) -> list[Role]:
        return [role for role in HONEST if self.parasite_disguise in ("any", role.name.lower())]

    @property
    def in_force(self) -> dict[str, Any]:
        """The parameters as the rules apply them, with `harsh` worked in."""
        factors = HARSH if self.harsh else {}
        return self.as_dict() | {key: getattr(self, key) * by for key, by in factors.items()}

    @property
    def field_of_view(self) -> View:
        return View.square(VIEW_RADIUS)

    @property
    def num_seats(self) -> int:
        return self.max_colony_size

    def seconds_per_frame(self, engine: str) -> float:
        return 1e-5 * self.max_colony_size

    def overlong(self, player: str) -> list[str]:
        cycles = self.episode_timesteps
        start_young = not self.staggered_ages and player != CHECKPOINT
        outcomes = {
            "shuttle_interval": self.enable_supply_shuttle and "the shuttle never lands",
            "retirement_age": self.enable_retirement and start_young and "nobody retires",
            "trade_cooldown": "nobody has a second encounter",
            "mining_cycles": "no load is mined",
            "repair_cycles": "no repair is finished by work",
            "patience": "nobody gives up waiting",
        }
        return [
            f"{name} outlasts the episode's {cycles:,} cycles, so {outcomes[name]}."
            for name, value in self.changes().items()
            if outcomes.get(name) and value > cycles
        ]
