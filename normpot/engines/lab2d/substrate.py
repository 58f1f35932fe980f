"""Melting Pot's `Substrate` around one of our levels. Importing this file needs Melting Pot."""

from typing import Any

import dm_env

from normpot.engines.lab2d import meltingpot_import

_PACKAGE = "meltingpot.utils.substrates"
_StockSubstrate: Any = meltingpot_import.load(f"{_PACKAGE}.substrate").Substrate
_observables = meltingpot_import.load(f"{_PACKAGE}.wrappers.observables_wrapper")
_collective_reward = meltingpot_import.load(f"{_PACKAGE}.wrappers.collective_reward_wrapper")


class _CollectiveReward(_collective_reward.CollectiveRewardWrapper):  # type: ignore[name-defined]
    """Melting Pot's sums the rewards that players feel, which would count shaping."""

    def __init__(self, observable: Any, env: dm_env.Environment) -> None:
        super().__init__(observable)
        self._earned = env.earned

    def _get_timestep(self, timestep: dm_env.TimeStep) -> dm_env.TimeStep:
        counted = super()._get_timestep(timestep._replace(reward=self._earned(timestep.reward)))
        return counted._replace(reward=timestep.reward)


class Substrate(_StockSubstrate):
    """It pickles as its level does. Subscriptions to its observables stay behind."""

    def __init__(self, env: dm_env.Environment) -> None:
        observable = _observables.ObservablesWrapper(env)
        super().__init__(_CollectiveReward(observable, env))
        self._unwrapped = env

    def __reduce__(self) -> tuple[Any, ...]:
        public = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        return type(self), (self._unwrapped,), public
