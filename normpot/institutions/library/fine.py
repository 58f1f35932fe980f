"""A fine for breaking a rule."""

import jax.numpy as jnp

from normpot.core.environment import Array, Facts
from normpot.core.errors import InputError
from normpot.core.institution import Effects, Spec
from normpot.core.parameters import parameter
from normpot.institutions.library.enforcement import Enforcement


class Fine(Enforcement):
    """Whoever is accused pays a fine, which is burnt or shared out."""

    amount: float = parameter(2.0, "What an offence costs.", 0, 1e6)
    graduated: bool = parameter(False, "A player's nth fine in an episode is n times the amount.")
    most_steps: int = parameter(
        5, "If graduated: the highest multiple.", 1, 10**6, needs="graduated"
    )
    shared: bool = parameter(False, "The other players get the fine, in equal parts.")

    def opening(self, spec: Spec) -> Array:
        """Its state is the multiple of each player's next fine."""
        if self.shared and spec.exempt and spec.scope.sum() == 1:
            raise InputError("it applies to one player, so there is nobody to share a fine among")
        return jnp.ones(spec.num_players, int)

    def sanction(
        self, state: Array, accused: Array, facts: Facts, spec: Spec
    ) -> tuple[Array, Effects]:
        paid = self.amount * state * accused
        if self.graduated:
            state = jnp.minimum(state + accused, self.most_steps)
        got = (paid.sum() - paid) / max(int(spec.scope.sum()) - 1, 1) if self.shared else 0
        return state, Effects(transfer=got - paid)

    def shown(self, state: Array) -> dict[str, Array]:
        return {"STEP": state / self.most_steps} if self.graduated else {}
