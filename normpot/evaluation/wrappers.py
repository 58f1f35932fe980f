"""Makes any world take `institutions` and a `background`, as it is registered.

So whatever builds a world gets `background(institutions(rules))`, less the wrappers that its
parameters do not ask for. Inside a background every seat is focal, so that the background meets
the institutions that focal players meet.
"""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from normpot.core import registry
from normpot.core.config import WorldConfig
from normpot.core.environment import Environment
from normpot.core.errors import InputError
from normpot.core.world import World
from normpot.evaluation import background, governed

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
            from normpot.evaluation.compiled_background import CompiledBackground
            from normpot.evaluation.populated import PopulatedEnvironment

            if reason := background.why_not_on_jax(self._world, config):
                raise InputError(reason)
            others = CompiledBackground.of(self._world, config, view)
            inside = self.environment(config.all_focal, view)
            return PopulatedEnvironment(inside, others, np.array(config.focal_players, np.int32))
        env = self.plain.jax.environment(config.for_the_rules.ungoverned, view)
        if not config.governance:
            return env
        from normpot.institutions.wrapper import GovernedEnvironment

        chain = governed.chain_of(self.name, config)
        static = chain.static
        has_residents = len(static.focal) < static.common.num_players
        if static.forbids and has_residents and not hasattr(env, "step_restricted"):
            raise InputError(
                f"{self.name} plays some seats itself, and needs a step_restricted to forbid "
                "them anything"
            )
        return GovernedEnvironment(env, chain)

    def on_lua(
        self,
        config: WorldConfig,
        seed: int,
        observations: Names,
        detailed: bool = False,
        zeros: bool = True,
        **options: Any,
    ) -> Environment:
        """See `LuaRules.environment`."""
        world, withheld = self._world, config.withheld_observations
        blank = {name for name in observations or () if zeros and name in withheld}
        if not config.seats_background:
            return self._governed(config, seed, observations, blank, detailed, options)
        from normpot.evaluation.populated import PopulatedEnvironment
        from normpot.evaluation.stepped_background import SteppedBackground

        others = SteppedBackground(world, config)
        options = background.scenario_options(others.groups, options)
        own = governed.usual_on_lua(world, config) if observations is None else observations
        theirs = [name for needs in others.needs for name in needs if name not in own]
        names, blank = dict.fromkeys([*own, *theirs]), blank | withheld.keys() & theirs
        inside = self._governed(config.all_focal, seed, names, blank, detailed, options)
        hidden = frozenset(theirs).difference(governed.observations(world, config))
        return PopulatedEnvironment(inside, others, config.focal_players, hidden)

    def _governed(
        self,
        config: WorldConfig,
        seed: int,
        names: Names,
        blank: Collection[str],
        detailed: bool,
        options: Mapping[str, Any],
    ) -> Environment:
        from normpot.engines.lab2d.environment import LuaEnvironment

        config, added = config.for_the_rules, governed.observations(self._world, config)
        if names is not None:
            names = [name for name in names if name not in blank and name not in added]
        scenario = self.plain.lua.scenario(config.ungoverned, seed, names, **options)
        zeros = {name: config.withheld_observations[name] for name in blank}
        if not config.governance:
            return LuaEnvironment(scenario, zeros, detailed)
        from normpot.institutions.stepped_chain import SteppedChain
        from normpot.institutions.wrapper import GovernedEnvironment

        chain = governed.chain_of(self.name, config)
        return GovernedEnvironment(
            LuaEnvironment(scenario, zeros, detailed=True, frame_by_frame=True),
            SteppedChain(chain, config.governance, scenario.level),
        )

    def substrate(self, config: WorldConfig, seed: int, observations: Names) -> Any:
        if not config.governance:
            return self.plain.lua.substrate(config.unseated, seed, observations)
        from normpot.engines.lab2d import builder
        from normpot.evaluation.scenarios import Scenario

        config = config.unseated.without_residents(())
        if observations is None:
            with contextlib.closing(self.plain.lua.substrate(config.ungoverned, seed, None)) as own:
                usual = [name for name in own.observation_spec()[0] if name != "COLLECTIVE_REWARD"]
            observations = [*usual, *governed.observations(self._world, config)]
        return builder.as_substrate(Scenario(self._world, config, seed, observations))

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
        lua = dataclasses.replace(lua, environment=own.on_lua, substrate=own.substrate)
    if jax:
        compare = own.compare if jax.compare else None
        jax = dataclasses.replace(jax, environment=own.environment, compare=compare)
    rules = dataclasses.replace(world.rules, lua=lua, jax=jax, added_by_institutions=own.added)
    return dataclasses.replace(world, rules=rules)
