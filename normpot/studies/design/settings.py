"""What a study says about one cell: an arm at one point of a sweep."""

import dataclasses
import itertools
import operator
from collections.abc import Mapping
from typing import Any, Self

from normpot.agents import seating
from normpot.core import governance, population, registry
from normpot.core.config import WorldConfig
from normpot.core.errors import InputError, brief, unknown
from normpot.core.experiment import EvalOverrides, Experiment, members_in
from normpot.core.governance import Governance
from normpot.core.numbers import MAX_SEED, whole_number
from normpot.core.parameters import Parameters, flattened, parameter
from normpot.core.population import ARM, Member
from normpot.core.registry import get_agent, get_world
from normpot.core.world import World
from normpot.engines.lab2d import meltingpot_import
from normpot.evaluation import background, governed, members, policies, transfer
from normpot.evaluation.engines import choose_engine
from normpot.evaluation.episodes import MAX_EPISODES
from normpot.studies.design.reading import within

MAX_RUNS = 100_000
MAX_SEEDS = 10_000  # A rank test looks at every pair of them.
MAX_STEPS = 10**12
SNAPSHOT_SECONDS = 60
_ENGINES = ("lua", "jax")


@dataclasses.dataclass(frozen=True)
class RunSettings(Parameters):
    agent: str = parameter("ppo", "The learner; the default is the world's first.")
    policy: str | None = parameter(None, "A script or a checkpoint's path, in place of a learner.")
    seeds: int = parameter(10, "Runs in each arm, up to 10,000.", 1, MAX_RUNS)
    first_seed: int = parameter(0, "Seeds count up from here.", 0, MAX_SEED - MAX_RUNS)
    steps: int = parameter(2_000_000, "Frames that each run trains on.", 1, MAX_STEPS)
    training_engine: str | None = parameter(None, "Default: jax if possible.", choices=_ENGINES)
    evaluation_engine: str | None = parameter(None, "Default: lua if installed.", choices=_ENGINES)
    evaluation_episodes: int = parameter(
        6, "Episodes after training; 16 if chance ends them.", 1, MAX_EPISODES
    )
    curve_points: int = parameter(10, "Evaluations during training.", 1, 1000)
    curve_episodes: int = parameter(6, "Episodes in each of those.", 1, MAX_EPISODES)
    continue_from: str | None = parameter(
        None, "An arm, or a checkpoint's path, whose players train on under these settings."
    )


def run_defaults(world: World) -> dict[str, Any]:
    episodes = dict.fromkeys(("evaluation_episodes", "curve_episodes"), world.measures.episodes)
    return {"agent": world.agents[0]} | episodes


def split(world: World, values: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Sorts keys into the run's, the learner's and the world's."""
    learners = [key for name in world.agents for key in get_agent(world, name).config.names()]
    groups = [RunSettings.names(), list(dict.fromkeys(learners)), world.config.names()]
    groups[2] += world.config.seating_keys()
    governance.check_names(values)
    for key in values:
        if any(key in names for names in groups):
            continue
        if governance.owns(key):
            groups[2].append(key)
        else:
            others = governance.known_keys() if "." in key else [governance.KEY]
            problem = unknown("key", key, [name for names in (*groups, others) for name in names])
            raise InputError(f"{problem} (see `normpot list {world.name}`)")
    return [{key: values[key] for key in names if key in values} for names in groups]


def _of_checkpoint(
    world: World, path: str, overrides: Mapping[str, Any]
) -> tuple[WorldConfig, bytes, str]:
    """Returns the parameters that `evaluate` would give it, its bytes and its agent's name."""
    from normpot.agents import checkpoints

    saved = policies.checkpoint_at(world, path)
    config = policies.of_checkpoint(world, saved, path, overrides).config
    return config, checkpoints.read(path), saved.training.get("agent", "")


def _training_engine(world: World, config: WorldConfig, run: RunSettings) -> str:
    """Returns the engine that trains, and that scores a tuning's trials and an audit's runs."""
    if run.policy:
        script = registry.get_script(world, run.policy)
        compiles = script is None or policies.compiles(script.policy)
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


def _check_background(world: World, config: WorldConfig) -> None:
    if config.seats_background:
        background.scenario_options(background.groups(world, config, skip_arms=True), {})


def _check_seats(experiment: Experiment, config: WorldConfig) -> None:
    """Refuses an evaluation in which the experiment's trained players could not be seated."""
    trained, seated = len(experiment.config.focal_players), len(config.focal_players)
    if not seated:
        raise InputError("there is no focal player to evaluate; set ego_index to a seat")
    is_a_part = seated < min(trained, config.num_seats)
    if not experiment.agent_record.is_algorithm:
        return
    has_state_by_seat = experiment.agent_record.tied_to_seats
    players = (
        1 if experiment.learner.as_dict()["shared_weights"] and not has_state_by_seat else trained
    )
    if chosen := config.seating.networks:
        if max(chosen) >= players or len(chosen) > seated:
            raise InputError(
                f"networks takes up to {seated} number(s) from 0 to {players - 1}, since there "
                f"are {seated} focal seat(s) and {experiment.agent} trains {players} network(s)"
            )
        return
    if seated == trained or is_a_part or seating.has_every_role(experiment.config, config):
        return
    if has_state_by_seat or players > 1:
        raise InputError(
            f"{experiment.agent} trains {trained} player(s) apart, which cannot fill {seated} "
            "seat(s); keep the number of focal players, or list the networks to repeat"
        )


def _start(world: World, run: RunSettings) -> Member | None:
    if run.continue_from is None:
        return None
    with within("continue_from"):
        if run.policy:
            raise InputError("it is for an arm that trains; leave out policy")
        if not get_agent(world, run.agent).continues:
            raise InputError(f"{run.agent} cannot start from a trained policy")
        if run.continue_from in world.policies:
            raise InputError(f"{run.continue_from} is a script, which has no weights")
        if not (run.continue_from.startswith(ARM) or members.is_checkpoint(run.continue_from)):
            raise InputError(f"there is no arm and no checkpoint {brief(run.continue_from)}")
        return members.with_file(world, Member(run.continue_from))


def keeping_inputs(world: str, config: WorldConfig, before: Governance) -> WorldConfig:
    """A network keeps its inputs and actions when an institution that it trained with goes."""
    if not before or before == config.governance:
        return config
    return governed.padded(world, config, like=[config.under(before), config])


def check_start(experiment: Experiment) -> None:
    """Refuses to continue from another arm whose networks cannot be this one's."""
    if not (experiment.start and (before := experiment.start.experiment)):
        return
    old, new = before.learner, experiment.learner
    is_other = experiment.agent_record.is_algorithm and before.agent != experiment.agent
    brake_alone = before.agent_record.tied_to_seats != experiment.agent_record.tied_to_seats
    if type(old) is not type(new) or (is_other and not brake_alone):
        raise InputError(
            f"continue_from: {experiment.agent} cannot take the weights of {before.agent}"
        )
    withheld = (one.config.withheld_observations for one in (before, experiment))
    if experiment.learns_online and operator.ne(*withheld):
        raise InputError(
            f"continue_from: {experiment.agent} must keep the observations that it had"
        )
    with within("continue_from"):
        new.check_continues(
            old, min(len(one.config.focal_players) for one in (before, experiment)) > 1
        )


@dataclasses.dataclass(frozen=True)
class Cell:
    name: str
    experiment: Experiment
    seeds: range
    engine: str  # Of the final evaluation.
    episodes: int
    eval_overrides: EvalOverrides = ()
    conduct: bool = False  # Its evaluation keeps each seat's means of all facts.
    # The keys and values that the user gave, as they gave them.
    given: Mapping[str, Any] = dataclasses.field(default_factory=dict, compare=False)

    @classmethod
    def of(cls, name: str, world: World, values: Mapping[str, Any]) -> Self:
        """Checks a cell's settings. `values` may be nested, or have dotted keys."""
        world, values = get_world(world.name), flattened(governance.spelled_out(values))
        run_values, learner_values, world_values = split(world, values)
        run = RunSettings.of(run_defaults(world) | run_values)
        whole_number("seeds", run.seeds, 1, MAX_SEEDS)
        agent = get_agent(world, run.agent)
        if agent.steps and "steps" not in values:
            run = run.replaced({"steps": agent.steps})
        for key in [key for key in learner_values if key not in agent.config.names()]:
            if not (run.policy or key in world_values):
                raise InputError(
                    f"{key} is no setting of {run.agent}; see `normpot list {run.agent}`"
                )
            del learner_values[key]
        learner, checkpoint = agent.settings(learner_values), None
        if run.policy and run.policy not in world.policies:
            config, checkpoint, player = _of_checkpoint(world, run.policy, world_values)
            steps = config.episode_timesteps if world.measures.within_episode else run.steps
        else:
            defaults = learner.world_defaults(run.steps if "steps" in values else None)
            # What is set for all arms may be about an institution that this one lacks.
            own = [*world.config.names(), *world.config.seating_keys()]
            theirs = {key: values[key] for key in world_values if key not in own}
            for key in governance.absent(theirs):
                del world_values[key]
            config = members.loaded(world, world.config.of(defaults | world_values))
            player = run.agent
            learner, steps = learner.fitted(config, run.steps, values)
        if not config.focal_players:
            raise InputError("there is no focal player to study; set ego_index to a seat")
        start, stored = _start(world, run), None
        if start and start.checkpoint:
            saved = members.checkpoint_of(start)
            with within("continue_from"):
                transfer.check_fits(saved, start.name, world, config)
            config = keeping_inputs(world.name, config, saved.trained_under.governance)
            stored = saved.training.get("settings", {})
        if config.seating.networks and not run.policy:
            raise InputError("networks picks among trained players; put it under `evaluate`")
        _check_background(world, config)
        engine = choose_engine(world, config, run.evaluation_engine)
        trained_on = _training_engine(world, config, run)
        if trained_on == "lua" and agent.defaults_on_lua and not run.policy:
            learner = agent.settings({**agent.defaults_on_lua, **learner_values})
            learner, steps = learner.fitted(config, steps, values)
        # One network would have to blend players who have different rewards or abilities.
        if not run.policy and config.treats_focal_players_differently:
            learner = learner.with_a_network_each(values)
        if stored and not stored.get("shared_weights", True) and len(config.focal_players) > 1:
            learner = learner.with_a_network_each(values)
        if start:
            learner = learner.continuing(stored, values)
        if config.governance.institutions:
            _check_institutions(world, config, None if run.policy else run.agent)
        parts = registry.plugins_of(world.name, player, run.policy or "", False, config.governance)
        parts |= members.plugins_of(world, config.seating.background)
        experiment = Experiment(
            world=world.name,
            config=config,
            policy=run.policy,
            agent=run.agent,
            learner=learner,
            engine=trained_on,
            steps=steps,
            curve_points=run.curve_points,
            curve_episodes=run.curve_episodes,
            checkpoint=checkpoint,
            plugins=tuple(sorted(parts.items())),
            start=start,
        )
        seeds = range(run.first_seed, run.first_seed + run.seeds)
        scored = run.evaluation_episodes
        if "evaluation_episodes" not in values:
            scored = world.measures.default_episodes(config)
        if agent.online and not checkpoint:
            scored = min(scored, steps // config.episode_timesteps)
        return cls(name, experiment, seeds, engine, scored, given=dict(values))

    def tried_with(self, changes: Mapping[str, Any]) -> Self:
        """Returns a cell with the same runs, evaluated under other parameters of the world."""
        experiment, world = self.experiment, get_world(self.experiment.world)
        if not experiment.is_evaluated_afterwards:
            raise InputError(
                "it is for policies that are trained first and evaluated afterwards; "
                "set these parameters in the arm itself"
            )
        before = experiment.config.as_dict() | experiment.config.seating.values()
        changes = flattened(governance.spelled_out(changes))
        if governance.KEY in changes:  # The cell's keys hold for an institution that is added too.
            theirs = {
                key: value
                for key, value in self.given.items()
                if "." in key and governance.owns(key)
            }
            unused = governance.absent(theirs | {governance.KEY: changes[governance.KEY]})
            changes = {key: theirs[key] for key in theirs if key not in unused} | changes
        config = policies.eval_config(world, experiment.config, changes)
        _check_background(world, config)
        for engine, _ in self.evaluations:
            choose_engine(world, config, engine)
        _check_seats(experiment, config)
        unset = dict.fromkeys(governance.LISTS, ()) | population.Keys().as_dict()
        unset |= config.governance.unstored()
        after = {key: unset[key] for key in unset if key in before}
        after |= config.as_dict() | config.seating.values()
        changed = [(key, after[key]) for key in after if after[key] != before.get(key, ...)]
        return dataclasses.replace(self, eval_overrides=tuple(sorted(changed)))

    @property
    def eval_changes(self) -> dict[str, Any]:
        """The `eval_overrides` as it is shown."""
        return {key: population.named(value) for key, value in self.eval_overrides}

    @property
    def config(self) -> WorldConfig:
        """Of the final evaluation."""
        return self.experiment.config_in(self.eval_overrides)

    @property
    def shares_players(self) -> bool:
        """Whether two of its runs have the same trained players, as where each meets the next."""
        members = *self.experiment.members, *members_in(self.eval_overrides)
        shifts = {(one.experiment.key, one.seed_shift) for one in members if one.experiment}
        shifts.add((self.experiment.key, 0))
        return any(
            key == other and abs(shift - other_shift) < len(self.seeds)
            for (key, shift), (other, other_shift) in itertools.combinations(shifts, 2)
        )

    @property
    def evaluations(self) -> set[tuple[str, int]]:
        """The engines that play the final episodes, each with their number.

        A trained policy also plays them where it trained, which shows the gap between the engines.
        """
        engines = {self.engine} if self.experiment.policy else {self.engine, self.experiment.engine}
        return {(engine, self.episodes) for engine in engines}
