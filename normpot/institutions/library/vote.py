"""Rules that are chosen by those who live under them, after Ostrom (1990)."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

from normpot.core.environment import Array, Facts
from normpot.core.errors import InputError
from normpot.core.institution import Effects, Institution, Spec
from normpot.core.parameters import parameter


class VoteState(NamedTuple):
    spec: Spec
    ballots: Array  # bool[P, options] Each player's last vote. It stands until the next.
    chosen: Array  # The option in force.


class Vote(Institution):
    """An extra action for each option. The one with most standing votes sets a parameter.

    An episode starts with the first option, and a tie leaves the one in force.
    """

    sets: str = parameter("fine.amount", "A number of another institution.")
    options: tuple[float, ...] = parameter((0.0, 2.0), "The values to choose from.", -1e9, 1e9)
    interval: int = parameter(1, "Frames between counts.", 1, 10**9)

    def check_together(self) -> None:
        if not 2 <= len(self.options) <= 16:
            raise InputError("options must be 2 to 16 numbers")

    @property
    def actions(self) -> tuple[str, ...]:
        return tuple(f"vote_{self.sets}_{k}" for k in range(len(self.options)))

    def settable(self) -> dict[str, tuple[float, ...]]:
        return {self.sets: self.options}

    def periods(self) -> dict[str, int]:
        return {"interval": self.interval}

    def init(self, spec: Spec, key: Array) -> VoteState:
        return VoteState(spec, jnp.zeros((spec.num_players, len(self.options)), bool), 0)

    def step(self, state: VoteState, facts: Facts, key: Array) -> tuple[VoteState, Effects]:
        spec = state.spec
        cast = facts["action"][:, None] == np.array([spec.action(name) for name in self.actions])
        cast &= facts["present"][:, None]
        ballots = jnp.where(cast.any(axis=1, keepdims=True), cast, state.ballots)
        votes = ballots.sum(axis=0)
        decided = (facts["frame"] % self.interval == 0) & ((votes == votes.max()).sum() == 1)
        chosen = jnp.where(decided, votes.argmax(), state.chosen)
        # A share for each player, so that the record's sum counts the frames under each option.
        each = jnp.full(spec.num_players, 1 / int(spec.scope.sum()))
        record = {f"{spec.name}_frames_{k}": each * (state.chosen == k) for k in range(len(votes))}
        record[f"{spec.name}_ballots"] = cast.any(axis=1)
        return VoteState(spec, ballots, chosen), Effects(record=record)

    def settings(self, state: VoteState) -> dict[str, Array]:
        return {self.sets: jnp.asarray(self.options)[state.chosen]}

    def observe(self, state: VoteState) -> dict[str, Array]:
        """For each option: whether it is in force, its share of the players, and one's own vote."""
        in_force = np.arange(len(self.options)) == state.chosen
        shares = state.ballots[state.spec.scope].mean(axis=0)
        parts = jnp.broadcast_arrays(in_force, shares, state.ballots)
        return {state.spec.name.upper(): jnp.stack(parts, axis=1)}

    def describe(self, state: VoteState) -> str:
        votes = " to ".join(map(str, state.ballots.sum(axis=0)))
        return f"{self.sets} = {self.options[state.chosen]:g}, votes {votes}"
