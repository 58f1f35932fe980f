"""Pay for a public good, after the contracts of Haupt, Christoffersen et al. (2022)."""

from normpot.core.environment import Array, Facts
from normpot.core.institution import Effects, Institution, Spec
from normpot.core.parameters import parameter
from normpot.institutions.library.acts import Act
from normpot.institutions.library.price_list import from_the_others


class Subsidy(Institution):
    """Pays a player for one act, at the others' cost, in equal parts."""

    fact: str = parameter("cleaned", "An act, as in price_list.")
    amount: float = parameter(0.5, "For each unit of it.", 0, 1e6)

    @property
    def requires(self) -> tuple[str, ...]:
        return Act.parse(self.fact).facts

    def init(self, spec: Spec, key: Array) -> Spec:
        return spec

    def step(self, state: Spec, facts: Facts, key: Array) -> tuple[Spec, Effects]:
        earned = self.amount * Act.parse(self.fact).counted(facts, state)
        return state, Effects(transfer=from_the_others(earned, state))
