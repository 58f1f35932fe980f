"""A colony's survivors as a checkpoint."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from normpot.agents.colonists.config import MINDS
from normpot.agents.colonists.gossip import GossipLearner
from normpot.agents.colonists.team import Colonists
from normpot.agents.colonists.trust import Table, TrustLearner, Values
from normpot.core.errors import InputError
from normpot.core.numbers import whole_number
from normpot.core.policy import TrainedPolicy
from normpot.substrates.mars_colony import environment
from normpot.substrates.mars_colony.config import ColonyConfig
from normpot.substrates.mars_colony.vocabulary import HONEST, PLAIN, Colonist, Role, Roster


@dataclasses.dataclass(frozen=True, eq=False)
class Survivors(TrainedPolicy):
    """Trust is in individuals, so it is kept with them. Evaluation lets their colony go on."""

    kind: str
    config: ColonyConfig
    roster: Roster
    tables: dict[int, Table]
    hearsay: Sequence[Sequence[int]] = ()  # As `GossipLearner.rows` gives it.

    @property
    def roles(self) -> dict[int, int]:
        return {one.identity: one.role for one in self.roster.colonists}

    def check_fits(self, config: ColonyConfig) -> None:
        environment.check_room(config, self.roster)
        for role, target in config.targets.items():
            if (count := list(self.roles.values()).count(role)) > target:
                name = f"{role.name.lower()}s"
                raise InputError(f"the checkpoint holds {count} {name}; raise num_{name}")

    @property
    def scenario_options(self) -> dict[str, Roster]:
        """Its evaluation starts from these very colonists."""
        return {"founders": self.roster}

    def colony(self, seed: int = 0) -> environment.Colony:
        return environment.Colony(self.config, seed, founders=self.roster)

    def actor(self, seed: int) -> Colonists:
        return Colonists(self.config, self.kind, seed, self)

    def teach(self, learner: TrustLearner) -> None:
        """Gives those of the survivors whom `learner` serves what they knew."""
        learner.tables = {
            key: dict(own) for key, own in self.tables.items() if key in learner.tables
        }
        learner.presented = {one.identity: one.presented for one in self.roster.colonists}
        if isinstance(learner, GossipLearner):
            for listener, *heard in self.hearsay:
                if listener in learner.tables:
                    learner.hear(listener, *heard)

    def stored(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        rows = [(key, other, *q) for key, own in self.tables.items() for other, q in own.items()]
        notes = {"kind": self.kind, "config": self.config.changes()}
        arrays = {
            "colonists": np.array(self.roster.colonists, float).reshape(-1, len(Colonist._fields)),
            "q": np.array(rows, float).reshape(-1, 2 + len(Values._fields)),
        }
        if self.hearsay:
            arrays["hearsay"] = np.array(self.hearsay, np.int64)
        return notes | {"identities": self.roster.identities}, arrays

    @classmethod
    def restored(cls, notes: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        if not all(np.isfinite(arrays[name]).all() for name in ("colonists", "q")):
            raise ValueError("its numbers are malformed")
        identities = whole_number("the checkpoint's identities", notes["identities"], 0, 2**53)
        roster = Roster(tuple(map(Colonist.of, arrays["colonists"].tolist())), identities)
        tables: dict[int, Table] = {one.identity: {} for one in roster.colonists}
        for identity, other, trade, ignore, met in arrays["q"].tolist():
            tables[int(identity)][int(other)] = Values(trade, ignore, bool(met))
        sound = all(
            (one.role in tuple(Role) and one.presented in HONEST)
            and (PLAIN.holds(one.x, one.y) and 0 < one.identity <= identities)
            for one in roster.colonists
        )
        if not sound or notes["kind"] not in MINDS or len(tables) != len(roster.colonists):
            raise ValueError("its colonists are malformed")
        hearsay = arrays["hearsay"].tolist() if "hearsay" in arrays else []
        if not all(
            len(row) == 4 and {*row[:3]} <= {*tables} and row[3] in (-1, 1) for row in hearsay
        ):
            raise ValueError("its hearsay is malformed")
        return cls(notes["kind"], ColonyConfig.of(notes["config"]), roster, tables, hearsay)
