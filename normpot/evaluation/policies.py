"""Turns what a user calls a policy into one that can play."""

from __future__ import annotations

import copy
import functools
import os
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from etils import epy

from normpot.core import idle, registry
from normpot.core.config import WorldConfig
from normpot.core.environment import ADVICE, VIEWS, Observations
from normpot.core.errors import InputError, unknown
from normpot.core.experiment import Experiment
from normpot.core.policy import Actor, Policy, TrainedPolicy
from normpot.core.population import Member, named
from normpot.core.world import World
from normpot.evaluation import governed, members, transfer

with epy.lazy_imports():  # A study's settings are checked without JAX where they can be.
    from normpot.agents import checkpoints
    from normpot.evaluation import common_scripts, external_policies, world_scripts

_FACTORY = re.compile(r"(.+\.py|[\w.]+):[^\W\d][\w.]*")


class Seated(NamedTuple):
    """A policy, with the parameters of the world that it will play in."""

    policy: Policy
    config: WorldConfig
    player: str  # What messages call it: a script's name, "a checkpoint" or "an agent of your own".
    training_seed: int | None = None  # Of a checkpoint.


def resolve(world: World, given: object, overrides: Mapping[str, Any]) -> Seated:
    """Turns what a user gave as a policy into a `Policy`. Nothing after this deals in names.

    Args:
      world: where it will play.
      given: a script's name, a checkpoint's path, an agent, or the name of an agent's factory.
      overrides: the world's parameters that the user set. A checkpoint supplies the others.

    Returns:
      The policy and the world's parameters.
    """
    if isinstance(given, str) and given in world.policies:
        config = members.loaded(world, world.config.of(overrides))
        return Seated(script(world.name, config, given), config, given)
    if is_external(given):
        config = members.loaded(world, world.config.of(overrides))
        return Seated(_of_agent(given), config, idle.OWN_AGENT)
    assert isinstance(given, str | os.PathLike | Member)
    return of_checkpoint(world, checkpoint_at(world, given), named(given), overrides)


def script(world: str, config: WorldConfig, name: str) -> Policy:
    """Returns the script of that name. A plug-in's is a new copy, which remembers nothing."""
    record = registry.get_world(world)
    if registered := registry.get_script(record, name):
        own = registered.policy
        if isinstance(own, Policy) and own.compiles:
            return own
        return _of_agent(own() if isinstance(own, type) else copy.deepcopy(own))
    if record.players.script_actor:
        return world_scripts.WorldScript(world, name, config)
    return common_scripts.named(name, record, config)


def of_experiment(experiment: Experiment) -> Policy:
    """Returns the script or the checkpoint that plays in an experiment which trains nothing."""
    assert experiment.policy
    if experiment.checkpoint is None:
        return script(experiment.world, experiment.config, experiment.policy)
    saved = checkpoints.from_bytes(experiment.checkpoint, experiment.policy)
    return saved.as_focal(experiment.config)


def factory(world: World, seated: Seated) -> Callable[[], Policy]:
    """Returns a function that gives the policy. It makes a script anew from its name."""
    if seated.player in world.policies:
        return functools.partial(script, world.name, seated.config, seated.player)
    return functools.partial(_unchanged, seated.policy)


def _unchanged(policy: Policy) -> Policy:
    return policy


def is_external(given: object) -> bool:
    """Returns whether it is an agent of the user's own, or names the factory of one."""
    if isinstance(given, str):
        return bool(_FACTORY.fullmatch(given)) and not os.path.exists(given)
    return not isinstance(given, os.PathLike | Member)


def _of_agent(agent: object) -> Policy:
    made = external_policies.ExternalPolicy(agent)
    return made.agent if isinstance(made.agent, Policy) and made.agent.compiles else made


def is_view(name: str) -> bool:
    """Returns whether a world on JAX makes this observation only when it is asked to."""
    return name in VIEWS or name.startswith(ADVICE)


def views_for(observations: Collection[str] | None) -> tuple[str, ...]:
    """Returns the views that a world on JAX must make to give these observations."""
    return tuple(dict.fromkeys(filter(is_view, observations or ()))) or ("SYMBOLIC",)


def check_offered(offered: Observations, policy: Policy) -> None:
    """Raises `InputError` if the policy reads an observation that a world on JAX does not make."""
    needs = policy.observations or ()
    if missing := [name for name in needs if name not in offered]:
        raise InputError(
            f"the policy needs {missing[0]}, but JAX offers only {', '.join(offered)} here; "
            "use the lua engine if it has that"
        )
    for name, shape in policy.input_shapes.items() if isinstance(policy, TrainedPolicy) else ():
        if name in needs and offered[name].shape[1:] != shape:
            raise InputError(
                f"the policy needs the observation {name} with shape {shape}; "
                "use the parameters that it was trained with"
            )


def eval_config(world: World, before: WorldConfig, overrides: Mapping[str, Any]) -> WorldConfig:
    """Returns the parameters `before` with the `overrides` applied, for a trained policy.

    A network keeps its inputs and actions when an institution that it trained with is removed.
    """
    config = members.loaded(world, before.replaced(overrides))
    if config.governance == before.governance:
        return config
    return governed.padded(world.name, config, like=[config.under(before.governance)])


def of_checkpoint(
    world: World, saved: checkpoints.Checkpoint, name: object, overrides: Mapping[str, Any]
) -> Seated:
    """Seats a checkpoint with the parameters that it was trained with, except for `overrides`."""
    trained = world.config.of(transfer.parameters(saved, world, overrides))
    transfer.check_fits(saved, name, world, trained)
    config = eval_config(world, trained, overrides)
    return Seated(saved.as_focal(config), config, idle.CHECKPOINT, saved.training.get("seed"))


def checkpoint_at(world: World, location: checkpoints.Location) -> checkpoints.Checkpoint:
    """Loads the checkpoint that a user has named as a policy."""
    if not checkpoints.exists(location):
        problem = unknown("policy", checkpoints.name_of(location), world.policies)
        raise InputError(f"{problem} (there is no checkpoint at that path either)")
    return checkpoints.load(location)


def actor_for(world: World, config: WorldConfig, policy: Policy, seed: int) -> Actor:
    """Returns an actor that plays the policy from a seed's first episode on."""
    adapted = world.players.actor and world.players.actor(config, policy, seed, 0)
    return adapted or policy.actor(seed)


def needs_of(
    world: World, config: WorldConfig, policy: Policy, actor: Actor
) -> tuple[str, ...] | None:
    """Returns the observations that Lua must make for an actor; None for the usual ones."""
    if isinstance(policy, external_policies.ExternalPolicy):
        return policy.observations_in(world, config)
    needs: tuple[str, ...] | None = getattr(actor, "needs", None)
    if needs is not None or world.players.observations is None:
        return needs
    return *world.players.observations, *governed.observations(world, config)


def blanked(world: World, checkpoint: checkpoints.Location, config: WorldConfig) -> list[str]:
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


def idle_settings(
    world: World, config: WorldConfig, player: str, given: Collection[str]
) -> list[str]:
    """Names each of the `given` parameters that can have no effect, and a policy with no seat."""
    found = config.idle_settings(player, given)
    if not config.focal_players and player != world.players.default_script:
        found.append(f"No seat is focal, so {player} plays in none.")
    return found
