"""A price on each of a world's acts, which a search can find without knowing the world."""

from collections.abc import Sequence

import jax.numpy as jnp

from normpot.core.environment import Array, Facts, Trace
from normpot.core.errors import InputError
from normpot.core.institution import Effects, Institution, Spec
from normpot.core.parameters import parameter
from normpot.institutions.library import act_survey
from normpot.institutions.library.acts import Act

MAX_TERMS = 200


def from_the_others(earned: Array, spec: Spec) -> Array:
    """Returns the transfers by which the other players pay what each has earned, in equal parts."""
    if (others := int(spec.scope.sum()) - 1) < 1:
        raise InputError("it needs two or more players, who pay each other")
    return earned - (earned[spec.scope].sum() - earned) / others


class PriceList(Institution):
    """Pays or charges a player for each act. The other players pay for that, or share it."""

    prices: dict[str, float] = parameter({}, "By act. Below 0 it is a charge.", -1e6, 1e6)
    terms: tuple[str, ...] = parameter((), "The acts that may have a price; default: any.")
    balanced: bool = parameter(True, "If not, money is minted and burnt.")

    def check_together(self) -> None:
        if max(len(self.prices), len(self.terms)) > MAX_TERMS:
            raise InputError(f"it has over {MAX_TERMS} terms; use fewer")
        allowed = list(map(Act.parse, self.terms))
        for term in self.prices:
            if Act.parse(term) not in allowed and allowed:
                raise InputError(f"{term} has a price, but is not among the terms; add it there")

    @property
    def requires(self) -> tuple[str, ...]:
        acts = map(Act.parse, (*self.prices, *self.terms))
        return tuple(dict.fromkeys(fact for act in acts for fact in act.facts))

    def init(self, spec: Spec, key: Array) -> Spec:
        return spec

    def step(self, state: Spec, facts: Facts, key: Array) -> tuple[Spec, Effects]:
        each = (
            price * Act.parse(term).counted(facts, state) for term, price in self.prices.items()
        )
        earned = sum(each, jnp.zeros(state.num_players))
        return state, Effects(transfer=from_the_others(earned, state) if self.balanced else earned)

    def spreads(self, name: str, spec: Spec, traces: Sequence[Trace]) -> dict[str, float]:
        acts = list(map(Act.parse, self.terms)) or act_survey.acts_in(traces, spec)
        if not 0 < len(acts) <= MAX_TERMS:
            raise InputError(f"the world's facts show {len(acts)} acts; list some under terms")
        names = {act: str(act) for act in acts} | {Act.parse(term): term for term in self.prices}
        return {names[act]: act_survey.sensible_price(act, traces, spec) for act in acts}

    def in_words(self, name: str) -> list[str]:
        found = [
            f"A player {'is paid' if price > 0 else 'is charged'} {abs(price):g} for each "
            f"{Act.parse(term).words}."
            for term, price in self.prices.items()
            if price
        ]
        if not found:
            return found
        if self.balanced:
            found.append("The other players fund each payment and share each charge, equally.")
        else:
            found.append("Each payment is minted, and each charge is burnt.")
        for what, listed in self._given_scope().items():
            found.append(f"All that holds only among the {what} {', '.join(map(str, listed))}.")
        return found
