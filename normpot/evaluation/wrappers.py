"""Makes any world take `institutions` and a `background`, as it is registered.

So whatever builds a world gets `background(institutions(rules))`, less the wrappers that its
parameters do not ask for. Inside a background every seat is focal, so that the background meets
the institutions that focal players meet.
"""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

from normpot.core import registry
from normpot.core.config import WorldConfig
from normpot.core.environment import Environment
from normpot.core.errors import InputError
from normpot.core.world import World
from normpot.evaluation import background, governed

if TYPE_CHECKING:
    from normpot.engines.lab2d.builder import LevelEnvironment

Names = Collection[str] | None


@dataclasses.dataclass(frozen=True)
class _Builders:
    """The `plain` world's own builders never get institutions, or a background they cannot play."""

    name: str
    plain: World

    @property
    def _world(self) -> World:
        return registry.get_world(self.name)

    def environment(self, config: WorldConfig, view: str) -> Environment:
        if config.seats_background:
            from normpot.evaluation.background_on_jax import PopulatedEnvironment

            if reason := background.why_not_on_jax(self._world, config):
                raise InputError(reason)
            return PopulatedEnvironment.of(self._world, config, view)
        env = self.plain.jax.environment(config.for_the_rules.ungoverned, view)
        if not config.governance:
            return env
        from normpot.institutions.on_jax import GovernedEnvironment

        chain = governed.chain_of(self.name, config)
        static = chain.static
        has_residents = len(static.focal) < static.common.num_players
        if static.forbids and has_residents and not hasattr(env, "step_restricted"):
            raise InputError(
                f"{self.name} plays some seats itself, and needs a step_restricted to forbid "
                "them anything"
            )
        return GovernedEnvironment(env, chain)

    def scenario(
        self, config: WorldConfig, seed: int, observations: Names, **options: Any
    ) -> LevelEnvironment:
        if config.seats_background:
            from normpot.evaluation.background_on_lua import PopulatedScenario

            return PopulatedScenario(self._world, config, seed, observations, options)
        return self._governed(config.for_the_rules, seed, observations, **options)

    def _governed(
        self, config: WorldConfig, seed: int, observations: Names, **options: Any
    ) -> LevelEnvironment:
        if not config.governance:
            own: LevelEnvironment = self.plain.lua.scenario(config, seed, observations, **options)
            return own
        from normpot.institutions.on_lua import GovernedScenario

        shown = list(governed.observations(self._world, config))
        if observations is not None:
            wanted = [observations] if isinstance(observations, str) else list(observations)
            observations = [name for name in wanted if name not in shown]
            shown = [name for name in shown if name in wanted]
        own = self.plain.lua.scenario(config.ungoverned, seed, observations, **options)
        return GovernedScenario(own, config, governed.chain_of(self.name, config), shown)

    def substrate(self, config: WorldConfig, seed: int, observations: Names) -> Any:
        if not config.governance:
            return self.plain.lua.substrate(config.unseated, seed, observations)
        from normpot.engines.lab2d import builder

        config = config.unseated.without_residents(())
        if observations is None:
            with contextlib.closing(self.plain.lua.substrate(config.ungoverned, seed, None)) as own:
                usual = [name for name in own.observation_spec()[0] if name != "COLLECTIVE_REWARD"]
            observations = [*usual, *governed.observations(self._world, config)]
        return builder.as_substrate(self._governed(config, seed, observations))

    def added(self, config: WorldConfig) -> tuple[Collection[str], Collection[str]]:
        world = self._world
        return governed.observations(world, config), governed.extra_actions(world, config)

    def compare(self, overrides: Mapping[str, Any], frames: int, seed: int) -> Any:
        config = self._world.config.of(overrides)
        if config.seating.background:
            raise InputError("the comparison acts for every player; leave background out here")
        if config.governance:
            raise InputError("institutions are the same code on both engines; leave them out here")
        assert self.plain.jax.compare
        return self.plain.jax.compare(overrides, frames, seed)


def with_wrappers(world: World, name: str) -> World:
    """Returns the world, which will go by `name`, taking institutions and a background."""
    own, lua, jax = _Builders(name, world), world.rules.lua, world.rules.jax
    if lua:
        lua = dataclasses.replace(lua, scenario=own.scenario, substrate=own.substrate)
    if jax:
        compare = own.compare if jax.compare else None
        jax = dataclasses.replace(jax, environment=own.environment, compare=compare)
    rules = dataclasses.replace(world.rules, lua=lua, jax=jax, added_by_institutions=own.added)
    return dataclasses.replace(world, rules=rules)
