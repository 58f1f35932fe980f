"""What a study says about one cell: an arm at one point of a sweep."""

import dataclasses
import itertools
import operator
from collections.abc import Mapping
from typing import Any, Self

from normpot.agents import seating
from normpot.core import governance, population
from normpot.core.config import WorldConfig
from normpot.core.errors import InputError, within
from normpot.core.experiment import EvalOverrides, Experiment, members_in
from normpot.core.numbers import whole_number
from normpot.core.registry import get_world
from normpot.core.world import World
from normpot.evaluation import policies
from normpot.evaluation.engines import choose_engine
from normpot.training import experiments
from normpot.training.settings import RunSettings, run_settings

MAX_SEEDS = 10_000  # A rank test looks at every pair of them.
SNAPSHOT_SECONDS = 60


def _num_episodes(experiment: Experiment, run: RunSettings, given: Mapping[str, Any]) -> int:
    """Returns the number of episodes in a run's final evaluation."""
    count, config = run.evaluation_episodes, experiment.config
    if "evaluation_episodes" not in given:
        count = get_world(experiment.world).measures.default_episodes(config)
    if experiment.agent_record.online and not experiment.checkpoint:
        return min(count, experiment.steps // config.episode_timesteps)
    return count


def _check_seats(experiment: Experiment, config: WorldConfig) -> None:
    """Refuses an evaluation in which the experiment's trained players could not be seated."""
    trained, seated = len(experiment.config.focal_players), len(config.focal_players)
    if not seated:
        raise InputError("there is no focal player to evaluate; set ego_index to a seat")
    is_a_part = seated < min(trained, config.num_seats)
    if not experiment.agent_record.algorithm:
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


def check_start(experiment: Experiment) -> None:
    """Refuses to continue from another arm whose networks cannot be this one's."""
    if not (experiment.start and (before := experiment.start.experiment)):
        return
    old, new = before.learner, experiment.learner
    is_other = experiment.agent_record.algorithm and before.agent != experiment.agent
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
    """An experiment with its seeds and its final evaluation."""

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
        """Checks a cell's settings.

        Args:
          name: the cell's name in its study.
          world: the study's world.
          values: as `make_experiment` takes them, with the seeds and the evaluation's settings.

        Returns:
          The cell.
        """
        world, values = get_world(world.name), experiments.dotted(values)
        run = run_settings(world, values)
        whole_number("seeds", run.seeds, 1, MAX_SEEDS)
        experiment = experiments.make_experiment(world.name, values)
        return cls(
            name,
            experiment,
            seeds=range(run.first_seed, run.first_seed + run.seeds),
            engine=choose_engine(world, experiment.config, run.evaluation_engine),
            episodes=_num_episodes(experiment, run, values),
            given=values,
        )

    def tried_with(self, changes: Mapping[str, Any]) -> Self:
        """Returns a cell with the same runs, evaluated under other parameters of the world."""
        experiment, world = self.experiment, get_world(self.experiment.world)
        if not experiment.is_evaluated_afterwards:
            raise InputError(
                "it is for policies that are trained first and evaluated afterwards; "
                "set these parameters in the arm itself"
            )
        before = experiment.config.as_dict() | experiment.config.seating.values()
        changes = experiments.dotted(changes)
        if governance.KEY in changes:  # The cell's keys hold for an institution that is added too.
            theirs = {
                key: value
                for key, value in self.given.items()
                if "." in key and governance.owns(key)
            }
            unused = governance.absent(theirs | {governance.KEY: changes[governance.KEY]})
            changes = {key: theirs[key] for key in theirs if key not in unused} | changes
        config = policies.eval_config(world, experiment.config, changes)
        experiments.check_background(world, config)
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
