"""Terms that the players sign before they play, after Haupt, Christoffersen et al. (2022)."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from normpot.core.environment import Array, Facts
from normpot.core.errors import InputError
from normpot.core.institution import Effects, Institution, Spec
from normpot.core.parameters import parameter

_PROPOSING, _ANSWERING, _PLAYING = range(3)


class ContractState(NamedTuple):
    spec: Spec
    stage: Array  # That of the next frame.
    is_proposer: Array  # bool[P]
    offered: Array  # The place of an option.
    in_force: Array  # Likewise.


class Contract(Institution):
    """One player proposes a number of another institution, and the others accept or refuse.

    That takes an episode's first two frames. Without an agreement the first option holds.
    """

    STATIC = ("proposer",)

    sets: str = parameter("fine.amount", "A number of another institution.")
    options: tuple[float, ...] = parameter((0.0, 0.5, 2.0, 8.0), "Its values.", -1e9, 1e9)
    proposer: int | None = parameter(None, "A seat; default: drawn for each episode.", 0)
    quorum: float = parameter(1.0, "The share of the others who must accept.", 0, 1)
    imposed: float = parameter(0.0, "The chance that a drawn option holds regardless.", 0, 1)

    def check_together(self) -> None:
        if not 2 <= len(self.options) <= 16:
            raise InputError("options must be 2 to 16 numbers")

    def actions_for(self, spec: Spec) -> tuple[str, ...]:
        proposals = (f"propose_{k}" for k in range(len(self.options)))
        return tuple(f"{spec.name}_{name}" for name in (*proposals, "accept", "refuse", "wait"))

    def settable(self) -> dict[str, tuple[float, ...]]:
        return {self.sets: self.options}

    def init(self, spec: Spec, key: Array) -> ContractState:
        parties = np.flatnonzero(spec.scope)
        if len(parties) < 2:
            raise InputError("it needs two or more players")
        if self.proposer is not None and self.proposer not in parties:
            raise InputError(f"proposer must be one of the seats {parties.tolist()}")
        seat = jax.random.choice(key, parties) if self.proposer is None else self.proposer
        return ContractState(spec, _PROPOSING, jnp.arange(spec.num_players) == seat, 0, 0)

    def _forbid(self, state: ContractState) -> Array:
        """Returns bool[P, A]. While the terms are settled, a player can do nothing else.

        Waiting is an action of its own, since a player with none would count as timed out.
        """
        spec, actions = state.spec, np.arange(state.spec.num_actions)
        own = [spec.action(name) for name in self.actions_for(spec)]
        proposals, answers, waiting = (
            np.isin(actions, one) for one in (own[:-3], own[-3:-1], own[-1])
        )
        proposes = state.is_proposer[:, None]
        return ~jnp.select(
            [state.stage == _PROPOSING, state.stage == _ANSWERING],
            [jnp.where(proposes, proposals, waiting), jnp.where(proposes, waiting, answers)],
            ~np.isin(actions, own),
        )

    def first_forbid(self, state: ContractState) -> Array:
        return self._forbid(state)

    def step(self, state: ContractState, facts: Facts, key: Array) -> tuple[ContractState, Effects]:
        spec, count = state.spec, len(self.options)
        own = np.array([spec.action(name) for name in self.actions_for(spec)])
        taken = facts["action"][:, None] == own  # Only in their stages, since they are masked.
        proposed, accepted = taken[:, :count], taken[:, count]
        offered = jnp.where(proposed.any(), proposed.any(axis=0).argmax(), state.offered)
        # The margin keeps a rounded share, such as a third, from asking for one more.
        is_enough = accepted.sum() + 1e-3 >= self.quorum * (int(spec.scope.sum()) - 1)
        is_signed = (state.stage == _ANSWERING) & is_enough & (offered > 0)
        chance, drawn = jax.random.uniform(key, (2,))
        is_imposed = (state.stage == _ANSWERING) & (chance < self.imposed)
        in_force = jnp.select(
            [is_imposed, is_signed], [(drawn * count).astype(int), offered], state.in_force
        )
        stage = jnp.minimum(state.stage + 1, _PLAYING)
        after = state._replace(stage=stage, offered=offered, in_force=in_force)
        record = {f"proposed_{k}": proposed[:, k] for k in range(count)}
        record |= {"acceptances": accepted, "signed": is_signed & state.is_proposer}
        named = {f"{spec.name}_{name}": value for name, value in record.items()}
        return after, Effects(forbid=self._forbid(after), record=named)

    def settings(self, state: ContractState) -> dict[str, Array]:
        return {self.sets: jnp.asarray(self.options)[state.in_force]}

    def observe(self, state: ContractState) -> dict[str, Array]:
        """Returns flags: the option that awaits an answer, a proposal being due, and what holds.

        The first option has no flag for holding. So play without an agreement shows only zeros,
        which is also what a policy sees when the contract is removed.
        """
        places = np.arange(len(self.options))
        awaits = (state.stage == _ANSWERING) & (places == state.offered)
        holds = (state.stage == _PLAYING) & (places[1:] == state.in_force)
        flags = jnp.hstack([awaits, state.stage == _PROPOSING, holds])
        return {state.spec.name.upper(): jnp.tile(flags, (state.spec.num_players, 1))}

    def describe(self, state: ContractState) -> str:
        if state.stage == _PLAYING:
            return f"{self.sets} = {self.options[state.in_force]:g}"
        offer = f"{self.sets} = {self.options[state.offered]:g}"
        terms = "is to propose" if state.stage == _PROPOSING else f"proposes {offer}"
        return f"player {state.is_proposer.argmax()} {terms}"
