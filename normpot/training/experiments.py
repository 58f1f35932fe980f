"""Turns a user's settings into an `Experiment`. A user's code is checked by the smoke test."""

from collections.abc import Mapping
from typing import Any

from etils import epy

from normpot.core import governance, registry
from normpot.core.agents import LearnerConfig
from normpot.core.config import WorldConfig
from normpot.core.errors import InputError, brief, within
from normpot.core.experiment import Experiment
from normpot.core.governance import Governance
from normpot.core.parameters import flattened
from normpot.core.policy import Policy
from normpot.core.population import ARM, Member
from normpot.core.registry import get_agent, get_world
from normpot.core.world import World
from normpot.engines.lab2d import meltingpot_import
from normpot.evaluation import background, governed, members, policies, transfer
from normpot.evaluation.engines import choose_engine
from normpot.training.settings import RunSettings, run_settings, split

with epy.lazy_imports():  # It needs JAX, and most settings name no checkpoint.
    from normpot.agents import checkpoints

Values = Mapping[str, Any]  # A user's settings, by dotted keys.


def dotted(values: Mapping[str, Any]) -> dict[str, Any]:
    """Returns settings with dotted keys in place of nested tables and institutions' objects."""
    return flattened(governance.spelled_out(values))


def make_experiment(world: str, values: Mapping[str, Any]) -> Experiment:
    """Checks a user's settings, and returns the experiment that they describe.

    Args:
      world: the world's name.
      values: any of `RunSettings`, the learner's settings, the world's parameters, its
        institutions and its population. They may be nested, or have dotted keys.

    Returns:
      The experiment, with every default filled in.

    Raises:
      InputError: if a key is unknown, a value is out of range, or the parts do not fit together.
    """
    record, values = get_world(world), dotted(values)
    run = run_settings(record, values)
    learner_values = _learner_values(record, run, values)
    learner = get_agent(record, run.agent).settings(learner_values)

    checkpoint, player = None, run.agent
    if run.policy and run.policy not in record.policies:
        config, checkpoint, player = _of_checkpoint(record, run.policy, split(record, values)[2])
        steps = config.episode_timesteps if record.measures.within_episode else run.steps
    else:
        config = _world_config(record, run, learner, values)
        learner, steps = learner.fitted(config, run.steps, values)

    start = _start(record, run)
    config = _fitted_to_start(record, config, start)
    _check_population(record, config, run)
    engine = _training_engine(record, config, run)
    if not run.policy:
        if engine == "lua" and (on_lua := get_agent(record, run.agent).defaults_on_lua):
            learner = get_agent(record, run.agent).settings({**on_lua, **learner_values})
            learner, steps = learner.fitted(config, steps, values)
        learner = _fitted_to_players(learner, config, start, values)
    if config.governance.institutions:
        _check_institutions(record, config, None if run.policy else run.agent)

    plugins = registry.plugins_of(record.name, player, run.policy or "", False, config.governance)
    plugins |= members.plugins_of(record, config.seating.background)
    return Experiment(
        world=record.name,
        config=config,
        policy=run.policy,
        agent=run.agent,
        learner=learner,
        engine=engine,
        steps=steps,
        curve_points=run.curve_points,
        curve_episodes=run.curve_episodes,
        checkpoint=checkpoint,
        plugins=tuple(sorted(plugins.items())),
        start=start,
    )


def _learner_values(world: World, run: RunSettings, values: Values) -> dict[str, Any]:
    """Returns the values that are settings of the run's learner, and refuses another learner's."""
    _, of_learners, of_world = split(world, values)
    names = get_agent(world, run.agent).config.names()
    for key in of_learners:
        if not (key in names or run.policy or key in of_world):
            raise InputError(f"{key} is no setting of {run.agent}; see `normpot list {run.agent}`")
    return {key: value for key, value in of_learners.items() if key in names}


def _world_config(
    world: World, run: RunSettings, learner: LearnerConfig, values: Values
) -> WorldConfig:
    """Returns the world's parameters, with its institutions and its background's files read."""
    of_world = split(world, values)[2]
    own = [*world.config.names(), *world.config.seating_keys()]
    # What is set for all arms may be about an institution that this one lacks.
    for key in governance.absent({key: values[key] for key in of_world if key not in own}):
        del of_world[key]
    defaults = learner.world_defaults(run.steps if "steps" in values else None)
    return members.loaded(world, world.config.of(defaults | of_world))


def _of_checkpoint(world: World, path: str, overrides: Values) -> tuple[WorldConfig, bytes, str]:
    """Returns the parameters that `evaluate` would give it, its bytes and its agent's name."""
    saved = policies.checkpoint_at(world, path)
    config = policies.of_checkpoint(world, saved, path, overrides).config
    return config, checkpoints.read(path), saved.training["agent"]


def _start(world: World, run: RunSettings) -> Member | None:
    """Returns the trained players that the run continues from, if any."""
    if run.continue_from is None:
        return None
    with within("continue_from"):
        if run.policy:
            raise InputError("it is for an arm that trains; leave out policy")
        if not get_agent(world, run.agent).continues:
            raise InputError(f"{run.agent} cannot start from a trained policy")
        if run.continue_from in world.policies:
            raise InputError(f"{run.continue_from} is a script, which has no weights")
        if not (run.continue_from.startswith(ARM) or checkpoints.exists(run.continue_from)):
            raise InputError(f"there is no arm and no checkpoint {brief(run.continue_from)}")
        return members.with_file(world, Member(run.continue_from))


def keeping_inputs(world: str, config: WorldConfig, before: Governance) -> WorldConfig:
    """Returns `config` with the observations and actions of the institutions `before`.

    A trained network keeps its inputs and outputs when one of its institutions is removed.
    """
    if not before or before == config.governance:
        return config
    return governed.padded(world, config, like=[config.under(before), config])


def _fitted_to_start(world: World, config: WorldConfig, start: Member | None) -> WorldConfig:
    """Returns `config` with the inputs of the checkpoint that the run continues from, if any."""
    if not (start and start.checkpoint):
        return config
    saved = members.checkpoint_of(start)
    with within("continue_from"):
        transfer.check_fits(saved, start.name, world, config)
    return keeping_inputs(world.name, config, saved.trained_under.governance)


def _fitted_to_players(
    learner: LearnerConfig, config: WorldConfig, start: Member | None, values: Values
) -> LearnerConfig:
    """Returns the settings for these focal players, and for the weights that they start from."""
    stored = (
        members.checkpoint_of(start).training["settings"] if start and start.checkpoint else None
    )
    was_split = stored and not stored.get("shared_weights", True) and len(config.focal_players) > 1
    # One network would have to blend players who have different rewards or abilities.
    if config.treats_focal_players_differently or was_split:
        learner = learner.with_a_network_each(values)
    return learner.continuing(stored, values) if start else learner


def _check_population(world: World, config: WorldConfig, run: RunSettings) -> None:
    if not config.focal_players:
        raise InputError("there is no focal player to study; set ego_index to a seat")
    if config.seating.networks and not run.policy:
        raise InputError("networks picks among trained players; put it under `evaluate`")
    check_background(world, config)


def check_background(world: World, config: WorldConfig) -> None:
    """Raises `InputError` if a policy of the background cannot play its seats."""
    if config.seats_background:
        background.scenario_options(background.groups(world, config, skip_arms=True), {})


def _training_engine(world: World, config: WorldConfig, run: RunSettings) -> str:
    """Returns the engine that trains, and that scores a tuning's trials and an audit's runs."""
    if run.policy:
        script = registry.get_script(world, run.policy)
        compiles = script is None or (isinstance(script.policy, Policy) and script.policy.compiles)
        prefer = "jax" if compiles else run.evaluation_engine or "lua"
        return choose_engine(world, config, run.training_engine, prefer)
    agent = get_agent(world, run.agent)
    if not {run.training_engine or engine for engine in world.engines} & set(agent.engines):
        raise InputError(
            f"{run.agent} trains on {' or '.join(agent.engines)}, not on "
            f"{run.training_engine or ' or '.join(world.engines)}; see `engines` in its class"
        )
    if agent.pixels:  # They are made from Melting Pot's sprites on either engine.
        meltingpot_import.require()
    return choose_engine(world, config, run.training_engine, "jax", agent.engines)


def _check_institutions(world: World, config: WorldConfig, learner: str | None) -> None:
    """Refuses institutions that are faulty, or that the learner would not notice."""
    static = governed.chain_of(world.name, config).static
    responds_to = get_agent(world, learner).responds_to if learner else "all"
    if responds_to == "nothing":
        raise InputError(
            f"{learner} learns from its own drives, and would not feel an institution; "
            "train it without, and add them under `evaluate`"
        )
    if responds_to == "rewards" and (static.observations or static.common.extra_actions):
        raise InputError(
            f"{learner} cannot see an institution's observations or take its actions; "
            "use institutions without any, or another agent"
        )
