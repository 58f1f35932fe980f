"""Pay for a public good, after the contracts of Haupt, Christoffersen et al. (2022)."""

from normpot.core.environment import Array, Facts
from normpot.core.errors import InputError
from normpot.core.institution import Effects, Institution, Spec
from normpot.core.parameters import parameter


class Subsidy(Institution):
    """Pays a player for a fact, at the others' cost, in equal parts."""

    fact: str = parameter("cleaned", "One with a number for each player.")
    amount: float = parameter(0.5, "For each unit of it.", 0, 1e6)

    @property
    def requires(self) -> tuple[str, ...]:
        return (self.fact,)

    def init(self, spec: Spec, key: Array) -> Spec:
        return spec

    def step(self, state: Spec, facts: Facts, key: Array) -> tuple[Spec, Effects]:
        earned, others = self.amount * facts[self.fact], int(state.scope.sum()) - 1
        if earned.shape != facts["reward"].shape or not others:
            raise InputError(f"it needs two or more players, and a number of {self.fact} for each")
        return state, Effects(transfer=earned - (earned[state.scope].sum() - earned) / others)
