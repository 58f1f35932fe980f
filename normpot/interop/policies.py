"""Scripted policies and checkpoints as Melting Pot `Policy` objects."""

import copy
import functools
import zlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import dm_env
import numpy as np

from normpot.agents import teams
from normpot.core import action_masks
from normpot.core.config import WorldConfig
from normpot.core.errors import InputError, warn
from normpot.core.experiment import Experiment
from normpot.core.numbers import checked_seed, whole_number
from normpot.core.policy import Actor, Policy, TrainedPolicy
from normpot.core.population import MAX_SEATS
from normpot.core.registry import get_world
from normpot.engines.lab2d import meltingpot_import
from normpot.evaluation import governed, policies, purity

_Policy: Any = meltingpot_import.load("meltingpot.utils.policies.policy").Policy


class _State(NamedTuple):
    number: int  # Among the first states that the policy has handed out.
    episode: int = 0  # Of those that this state has played.
    actor: Any = None
    actions: Sequence[int] = ()


class ActorPolicy(_Policy):
    """Plays one seat. `observations` names what the substrate must offer it.

    A state holds a live mind, so step each state once, as Melting Pot's populations do.
    """

    def __init__(
        self,
        actor_for: Callable[[int], Any],
        seed: int,
        seat: int,
        seats: int,
        observations: tuple[str, ...],
        unpadded: Sequence[int] | None = None,
    ) -> None:
        self._unpadded = unpadded
        self._actor_for, self._seed, self._seat, self._seats = actor_for, seed, seat, seats
        self.observations, self._states = observations, 0

    def initial_state(self) -> _State:
        """Each has draws of its own, since one policy may fill many seats in many episodes."""
        self._states += 1
        return _State(self._states)

    def _check(self, observation: Any) -> None:
        if missing := [name for name in self.observations if name not in observation]:
            raise InputError(
                f"the policy needs the observation {missing[0]}; "
                "give normpot.build the policy's `observations`"
            )

    def step(self, timestep: dm_env.TimeStep, prev_state: _State | None) -> tuple[int, _State]:
        # A checkpoint with a network for each seat is shown this seat in all of them.
        own = action_masks.renumbered(timestep.observation, self._unpadded or None)
        seen = timestep._replace(
            observation=[own] * self._seats, reward=[timestep.reward] * self._seats
        )
        state = prev_state or self.initial_state()
        if state.actor is None or timestep.first():
            self._check(timestep.observation)
            state = state._replace(episode=state.episode + 1)
            # The view tells apart policies that were loaded alike, one for each seat.
            view = b"".join(np.asarray(one).tobytes() for one in timestep.observation.values())
            entropy = self._seed, self._seat, state.number, state.episode, zlib.crc32(view)
            actor = self._actor_for(int(np.random.SeedSequence(entropy).generate_state(1)[0]))
            actor.observe_first(seen)
        else:
            actor = copy.copy(state.actor)
            actor.observe(state.actions, seen)
        actions = actor.select_action(seen.observation)
        action = int(actions[self._seat % self._seats])
        state = state._replace(actor=actor, actions=actions)
        return self._unpadded[action] if self._unpadded else action, state

    def close(self) -> None:
        """It holds nothing."""


def _actor(world: str, config: WorldConfig, make_policy: Callable[[], Policy], seed: int) -> Actor:
    return policies.actor_for(get_world(world), config, make_policy(), seed)


def load_policy(world: str, policy: Any, seed: int = 0, seat: int = 0, **config: Any) -> Any:
    """Returns a scripted policy or a checkpoint as a Melting Pot `Policy`.

    Args:
      world: a world's name.
      policy: a script's name, or a checkpoint.
      seed: decides its random draws.
      seat: each one has draws of its own. If the checkpoint has a network or a memory for each
        seat, this also says whose.
      **config: the world's parameters.

    Returns:
      The policy for one seat. Its `observations` names those that the substrate must make.
    """
    record = get_world(world)
    seated = policies.resolve(record, policy, config)
    player, parameters, make_policy = seated.policy, seated.config, policies.factory(record, seated)
    purity.check(Experiment(record.name, parameters), record.engines[0], player)
    seats = player.num_seats if isinstance(player, TrainedPolicy) else 1
    own_seat = whole_number("seat", seat, 0, seats - 1 if seats > 1 else MAX_SEATS)
    actor_for = functools.partial(_actor, record.name, parameters, make_policy)
    seed = checked_seed(seed)

    actor, messages = actor_for(seed), []
    for name, value in (("seat", seat), ("seed", seed)):
        if value and isinstance(actor, teams.Advised | teams.Idle):
            messages.append(f"{name} does nothing, since {policy} draws no numbers of its own.")
    if isinstance(actor, teams.Advised | teams.Idle | teams.RandomTeam):
        if changed := ", ".join(parameters.changes()):
            messages.append(f"{policy} reads no parameters here; give {changed} to normpot.build.")
    else:
        who = seated.player if seated.player in record.policies else ""
        messages += parameters.idle_settings(
            who, [key for key in parameters.changes() if key in config]
        )
    warn(messages)
    unpadded = governed.unpadded_actions(record, parameters)
    needs = policies.needs_of(record, parameters, player, actor)
    return ActorPolicy(actor_for, seed, own_seat, seats, tuple(needs or ()), unpadded)
