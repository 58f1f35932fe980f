"""Turns what a user calls a policy into one that can play."""

from __future__ import annotations

import copy
import os
import re
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeGuard

import numpy as np

from normpot.core import idle, plugins, registry
from normpot.core.config import WorldConfig
from normpot.core.environment import Environment
from normpot.core.errors import InputError, unknown
from normpot.core.policy import Policy, PolicyOrScript
from normpot.core.population import Member, named
from normpot.core.world import World
from normpot.evaluation import governed, members, transfer

if TYPE_CHECKING:
    import acme

    from normpot.agents.checkpoints import Checkpoint, Location

_FACTORY = re.compile(r"(.+\.py|[\w.]+):[^\W\d][\w.]*")


class Seated(NamedTuple):
    policy: PolicyOrScript
    config: WorldConfig
    training_seed: int | None = None  # Of a checkpoint.


def is_external(policy: object) -> bool:
    """Says whether it is an agent of the user's own, or names the factory of one."""
    if isinstance(policy, str):
        return bool(_FACTORY.fullmatch(policy)) and not os.path.exists(policy)
    return not isinstance(policy, os.PathLike | Member)


def compiles(policy: object) -> TypeGuard[Policy]:
    return isinstance(policy, Policy) and policy.compiles


def observations_of(policy: PolicyOrScript) -> tuple[str, ...]:
    """Returns those that it is known to read. A world's own script reads the world's state."""
    return () if isinstance(policy, str) else policy.observations or ()


def scenario_options(policy: PolicyOrScript) -> Mapping[str, Any]:
    return {} if isinstance(policy, str) else policy.scenario_options


def plays_in_any_world(policy: PolicyOrScript) -> TypeGuard[Policy]:
    return isinstance(policy, Policy) and policy.plays_in_any_world


def view_of(policy: PolicyOrScript) -> str:
    """Returns the view that a world on JAX must make for it."""
    return "RGB" if "RGB" in observations_of(policy) else "SYMBOLIC"


def check_made_on_jax(needs: Collection[str], offered: Collection[str]) -> None:
    """Raises `InputError` if a policy `needs` an observation that is not among those `offered`."""
    if missing := [name for name in needs if name not in offered]:
        raise InputError(
            f"the policy needs {missing[0]}, but JAX offers only {', '.join(offered)} here; "
            "use the lua engine if it has that"
        )


def check_offered(env: Environment, policy: PolicyOrScript) -> None:
    """Refuses a pure policy that needs an observation which this world on JAX does not make."""
    if isinstance(policy, str) or not (needs := policy.observations):
        return
    import jax

    offered = jax.eval_shape(lambda: env.observe(env.start(np.uint32(0), np.uint32(0))))
    check_made_on_jax(needs, offered)
    for name, shape in policy.input_shapes.items():
        if name in needs and offered[name].shape[1:] != shape:
            raise InputError(
                f"the policy needs the observation {name} with shape {shape}; "
                "use the parameters that it was trained with"
            )


def check_actions(policy: PolicyOrScript, actions: np.ndarray, num_actions: int) -> None:
    """Blames a pure policy for an action out of range, which cannot be checked while it runs."""
    if actions.size and not 0 <= actions.min() <= actions.max() < num_actions:
        message = f"actions must be whole numbers from 0 to {num_actions - 1}"
        raise plugins.fault(None if isinstance(policy, str) else policy.code, message)


def _own(agent: object) -> Policy:
    from normpot.evaluation import external_policies

    made = external_policies.ExternalPolicy(agent)
    return made.agent if compiles(made.agent) else made


def eval_config(world: World, before: WorldConfig, overrides: Mapping[str, Any]) -> WorldConfig:
    """A network keeps its inputs and actions when an institution that it trained with goes."""
    config = members.loaded(world, before.replaced(overrides))
    if config.governance == before.governance:
        return config
    return governed.padded(world.name, config, like=[config.under(before.governance)])


def of_checkpoint(
    world: World, saved: Checkpoint, name: object, overrides: Mapping[str, Any]
) -> Seated:
    """Seats a checkpoint with the parameters that it was trained with, except for `overrides`."""
    trained = world.config.of(transfer.parameters(saved, world, overrides))
    transfer.check_fits(saved, name, world, trained)
    config = eval_config(world, trained, overrides)
    return Seated(saved.as_focal(config), config, saved.training.get("seed"))


def checkpoint_at(world: World, location: Location) -> Checkpoint:
    from normpot.agents import checkpoints

    if not checkpoints.exists(location):
        problem = unknown("policy", checkpoints.name_of(location), world.policies)
        raise InputError(f"{problem} (there is no checkpoint at that path either)")
    return checkpoints.load(location)


def resolve(world: World, name: Any, overrides: Mapping[str, Any]) -> Seated:
    """Takes a script's name, a checkpoint's path, an agent or its factory's name."""
    if isinstance(name, str) and name in world.policies:
        return Seated(name, members.loaded(world, world.config.of(overrides)))
    if is_external(name):
        config = members.loaded(world, world.config.of(overrides))
        return Seated(_own(name), config)
    return of_checkpoint(world, checkpoint_at(world, name), named(name), overrides)


def made_playable(world: World, config: WorldConfig, policy: PolicyOrScript) -> PolicyOrScript:
    """Replaces the name of a script that the world does not play itself by a new policy."""
    if not isinstance(policy, str):
        return policy
    if script := registry.get_script(world, policy):
        # A copy, so that no run depends on what a worker played before.
        own = script.policy
        return _own(
            own() if isinstance(own, type) else own if compiles(own) else copy.deepcopy(own)
        )
    if world.players.actor:
        return policy
    from normpot.evaluation import common_scripts

    return common_scripts.named(policy, world, config)


def actor_for(
    world: World, config: WorldConfig, policy: PolicyOrScript, seed: int, episode: int = 0
) -> acme.Actor:
    """Returns an actor for the focal seats. `needs_of` names the observations that it reads."""
    policy = made_playable(world, config, policy)
    if world.players.actor and not plays_in_any_world(policy):
        return world.players.actor(config, policy, seed, episode)
    assert isinstance(policy, Policy), "only a world with an actor keeps a script's name"
    return policy.actor(seed)


def needs_of(
    world: World, config: WorldConfig, policy: PolicyOrScript, actor: acme.Actor
) -> tuple[str, ...] | None:
    """Returns the observations that Lua must make for an actor; None for the usual ones."""
    from normpot.evaluation.external_policies import ExternalPolicy

    if isinstance(policy, ExternalPolicy):
        return policy.observations_in(world, config)
    needs: tuple[str, ...] | None = getattr(actor, "needs", None)
    if needs is not None or world.players.observations is None:
        return needs
    return *world.players.observations, *governed.observations(world, config)


def blanked(world: World, checkpoint: Location, config: WorldConfig) -> list[str]:
    """Warns of what a checkpoint was trained on and now lacks, and of what is new to it."""
    saved = checkpoint_at(world, checkpoint)
    trained, found = saved.trained_under, []
    players, seats = saved.policy.num_seats, len(config.focal_players)
    if seats < players and not config.seating.networks:
        found.append(
            f"Of the checkpoint's {players} players only {seats} play; networks picks others."
        )
    found += [
        f"The checkpoint was trained with {observation}, which is withheld here, so it sees zeros."
        for observation in config.withheld_observations
        if observation not in trained.withheld_observations
    ]
    trained_here = world.config.of(transfer.parameters(saved, world, config.as_dict()))
    return governed.unlearnt(world, trained_here, config) + found


def player_of(name: object, policy: PolicyOrScript) -> str:
    """Names the `policy` that `resolve` returned for `name`."""
    if isinstance(policy, str):
        return policy
    return idle.OWN_AGENT if is_external(name) else idle.CHECKPOINT


def idle_settings(
    world: World, config: WorldConfig, player: str, given: Collection[str]
) -> list[str]:
    """Names each of the `given` parameters that can have no effect, and a policy with no seat."""
    found = config.idle_settings(player, given)
    if not config.focal_players and player != world.players.default_script:
        found.append(f"No seat is focal, so {player} plays in none.")
    return found
