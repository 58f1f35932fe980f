"""A twin with its background players inside, as functions to `jit` and `vmap`."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from normpot.core import endings, runtime
from normpot.core.environment import ADVICE, Array, Observations, Restriction, Transition
from normpot.core.errors import unknown
from normpot.engines.grid import chance, pixels, views
from normpot.engines.grid.draws import Draws
from normpot.engines.grid.state import State
from normpot.engines.grid.twin import Twin
from normpot.engines.pure.environment import Physics
from normpot.residents import twins as scripts
from normpot.substrates.stock import twins
from normpot.substrates.stock.twin_config import TwinConfig

_VIEWS = {"SYMBOLIC": views.symbolic, "RGB": pixels.render}


def background_actions(twin: Twin, config: TwinConfig, state: State) -> jax.Array:
    """Returns int32[P], with what the background's scripts do in their seats."""
    names = {seat: member.name for seat, member in config.background_seats().items()}
    seated = np.array([names.get(seat, "") for seat in range(twin.num_players)])
    actions = jnp.zeros(twin.num_players, jnp.int32)
    for name in dict.fromkeys(names.values()):
        actions = jnp.where(seated == name, scripts.play(name, twin, state), actions)
    return actions


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class JaxScenario(Physics):
    """Scenarios that differ only in their `numbers` share one program, and stack as a batch.

    An episode that chance ends is `truncated`: players cannot tell that it is about to.
    """

    config: TwinConfig = dataclasses.field(metadata={"static": True})  # With default numbers.
    view: str = dataclasses.field(metadata={"static": True})
    numbers: Mapping[str, Any]  # The twin's.

    FROM_0_TO_1 = "SYMBOLIC", "READY_TO_SHOOT"

    @classmethod
    def of(cls, config: TwinConfig, view: str = "SYMBOLIC") -> Self:
        """Returns the scenario of a config without institutions, in which players see `view`."""
        if view not in _VIEWS and not view.startswith(ADVICE):
            raise unknown("view", view, _VIEWS)
        numbers = dict(twins.twin_of(config).numbers)
        numbers["ending"] = numbers["ending"] and numbers["ending"].within(config.episode_timesteps)
        return cls(config.with_default_numbers, view, numbers)

    @functools.cached_property
    def twin(self) -> Twin:
        return twins.twin_of(self.config).with_numbers(self.numbers)

    @property
    def num_actions(self) -> int:  # type: ignore[override]
        return len(self.twin.actions)

    @property
    def episode_length(self) -> int:
        return self.config.episode_timesteps

    @property
    def _focal(self) -> np.ndarray:
        return np.array(self.config.focal_players)

    def reset(self, key: jax.Array, /) -> State:
        runtime.require_32_bits()
        return self.twin.reset(chance.stream(key))

    def start(self, seed: Array, episode: Array, /) -> State:
        quantile = endings.quantile(jnp.uint32(seed), jnp.uint32(episode))
        first: State = super().start(seed, episode)
        ending = self.twin.ending
        return first._replace(last_frame=ending and ending.last_frame(quantile))

    def observe(self, state: State, /) -> Observations:
        others = {name: own[self._focal] for name, own in self.twin.observations(state).items()}
        if self.view.startswith(ADVICE):
            actions = scripts.play(self.view.removeprefix(ADVICE), self.twin, state)
            return {self.view: actions[: len(self._focal)], **others}
        return {self.view: _VIEWS[self.view](self.twin, state, self._focal), **others}

    def global_state(self, state: State) -> jax.Array:
        return self.twin.totals(state)

    def step(self, state: State, actions: jax.Array, /) -> tuple[State, Transition]:
        return self.step_restricted(state, actions, jnp.asarray)

    def step_restricted(
        self, state: State, actions: jax.Array, restrict: Restriction
    ) -> tuple[State, Transition]:
        twin, count = self.twin, len(self._focal)
        if count < twin.num_players:
            others = background_actions(twin, self.config, state)[count:]
            actions = jnp.concatenate([actions, others])
        after, facts = twin.step(state, restrict(actions), Draws(state))
        acted = state.avatars.cell[:count] < twin.geometry.outside if twin.beams else True
        is_last, ends = twin.is_last(state), twin.ending.comes(state) if twin.ending else False
        return after, Transition(facts["reward"][:count], is_last, ends, facts, acted)
