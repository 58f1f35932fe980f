"""The project's recurrent PPO in Survival, as a yardstick for the brains."""

from normpot.agents.base import Learner
from normpot.agents.ppo import RecurrentPPO
from normpot.substrates.survival import symbolic
from normpot.training.lua_learner import LuaLearner
from normpot.training.run import Run


class _SymbolicRun(Run):
    """Survival's usual observations are codes, which a plain network would take for amounts."""

    @property
    def observations(self) -> tuple[str, ...]:
        return (symbolic.NAME,)


def learner(run: Run) -> Learner:
    """Returns PPO with a GRU, which sees `SYMBOLIC` and learns from the world's own reward."""
    return LuaLearner(RecurrentPPO, _SymbolicRun(run.experiment, run.seed, run.workers, run.log))
