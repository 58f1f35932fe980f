"""One colony's life as a run of `train`."""

import itertools

from normpot.agents.base import Learner
from normpot.agents.colonists.gossip import GossipLearner
from normpot.agents.colonists.survivors import Survivors
from normpot.agents.colonists.team import Colonists
from normpot.core import tallies
from normpot.core.errors import InputError
from normpot.core.registry import get_world
from normpot.evaluation import episodes
from normpot.evaluation.environments import make_env
from normpot.evaluation.recorder import Recorder
from normpot.substrates.mars_colony.environment import Colony
from normpot.substrates.mars_colony.vocabulary import Roster
from normpot.training.run import Run


class ColonyLearner(Learner):
    """A step plays `log_interval` cycles."""

    def __init__(self, run: Run) -> None:
        self._run, self._world = run, get_world(run.experiment.world)
        detailed = bool(self._world.trace_metrics)
        env = make_env(run.experiment, "lua", seed=run.seed, all_facts=detailed)
        assert isinstance(env.scenario, Colony)
        self._colony, self._roster = env.scenario, Roster((), 0)
        self._team = Colonists(run.config, run.experiment.agent, run.seed)
        self._recorder = Recorder(self._world, run.config, env, self._team)
        self._cycles = episodes.frames(env, self._team, run.seed, 0)

    def step(self) -> None:
        if self.steps >= self._run.steps:
            raise InputError(
                f"this colony has lived all its {self.steps:,} cycles; "
                "make a learner with more steps to go on"
            )
        for actions, transition in itertools.islice(self._cycles, self._run.settings.log_interval):
            self._recorder.add(actions, transition)
        self.steps = self._recorder.frames
        self._roster = self._colony.roster()  # The policy is asked for after `close` too.
        measured = tallies.overall([self._recorder.result()], list(self._world.metrics))
        self._run.logger.write({"steps": self.steps} | measured)

    def policy(self) -> Survivors:
        learner = self._team.learner
        (tables,) = learner.get_variables(["q"])
        return Survivors(
            kind=self._run.experiment.agent,
            config=self._run.config.ungoverned.unseated,
            roster=self._roster,
            tables=tables,
            hearsay=learner.rows() if isinstance(learner, GossipLearner) else (),
        )

    def close(self) -> None:
        self._colony.close()
