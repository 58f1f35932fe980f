"""Redistribution."""

from normpot.core.environment import Array, Facts
from normpot.core.institution import Effects, Institution, Spec
from normpot.core.parameters import parameter


class Tax(Institution):
    """Shares out a part of all rewards equally. At a rate of 1 it is a common reward."""

    rate: float = parameter(0.5, "The part of the world's own rewards.", 0, 1)

    def init(self, spec: Spec, key: Array) -> Spec:
        return spec

    def step(self, state: Spec, facts: Facts, key: Array) -> tuple[Spec, Effects]:
        paid = self.rate * facts["reward"]
        return state, Effects(transfer=paid[state.scope].mean() - paid)
