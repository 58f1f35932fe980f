"""The `Background` on Lua: any actors, stepped from Python."""

import functools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from normpot.agents.teams import Team
from normpot.core import action_masks, plugins, registry
from normpot.core.actions import checked_actions
from normpot.core.config import WorldConfig
from normpot.core.environment import Array, Environment, State, Transition
from normpot.core.errors import InputError
from normpot.core.policy import Actor
from normpot.core.world import World
from normpot.engines.lab2d.builder import Stacked
from normpot.evaluation import background, governed, members, policies
from normpot.evaluation.acme_team import as_team


class _Memory(NamedTuple):
    teams: list[Team]
    seen: list[Stacked]  # By each team.
    chosen: list[np.ndarray]


class SteppedBackground:
    """It starts each episode afresh, with draws of its own, and learns no weights."""

    def __init__(self, world: World, config: WorldConfig) -> None:
        self._world, self._config = world.name, members.loaded(world, config)
        self.seats = [group.seats for group in self.groups]
        self.needs = []  # The observations of each group.
        for group in self.groups:
            needs = policies.needs_of(world, config.all_focal, group.policy, self._actor(group, 0))
            self.needs.append(governed.usual_on_lua(world, config) if needs is None else needs)

    def __getstate__(self) -> dict[str, object]:
        return {key: value for key, value in vars(self).items() if key != "groups"}

    @functools.cached_property
    def groups(self) -> list[background.Group]:
        return background.groups(registry.get_world(self._world), self._config)

    @property
    def observations(self) -> list[str]:
        return [name for needs in self.needs for name in needs]

    def scenario_options(self, focal: Mapping[str, object]) -> dict[str, object]:
        """Returns what the focal policy and the background together bring to the scenario."""
        return background.scenario_options(self.groups, focal)

    def check_offered(self, env: Environment, /) -> None:
        """Does nothing, since a Lua scenario refuses an unknown observation as it is built."""

    def _actor(self, group: background.Group, seed: int) -> Actor:
        world = registry.get_world(self._world)
        return policies.actor_for(world, self._config.for_background, group.policy, seed)

    def _seen(self, env: Environment, world: State, reward: np.ndarray) -> list[Stacked]:
        seen = {**env.observe(world), "REWARD": reward}
        found = []
        for group, needs in zip(self.groups, self.needs, strict=True):
            names = *needs, *action_masks.only(seen), "REWARD"
            own = {name: seen[name][list(group.seats)] for name in names}
            found.append(dict(action_masks.renumbered(own, group.actions, (len(group.seats),))))
        return found

    def reset(self, env: Environment, world: State, key: Array, /) -> _Memory:
        assert env.scenario
        level = env.scenario.level
        return self.start(env, world, level.seed, level.episode)

    def start(self, env: Environment, world: State, seed: int, episode: int, /) -> _Memory:
        seeds = np.random.SeedSequence([seed, episode]).generate_state(len(self.groups)).tolist()
        teams = [as_team(actor) for actor in map(self._actor, self.groups, seeds)]
        seen = self._seen(env, world, np.zeros(env.spec.num_focal))
        for team, own in zip(teams, seen, strict=True):
            team.begin(own)
        return _Memory(teams, seen, [])

    def act(
        self, env: Environment, world: State, memory: _Memory, /
    ) -> tuple[list[np.ndarray], _Memory]:
        chosen = []
        for group, team, seen in zip(self.groups, memory.teams, memory.seen, strict=True):
            own = team.act(seen)
            if group.actions:
                own = [group.actions[action] for action in own]
            try:
                chosen.append(checked_actions(own, len(group.seats), env.num_actions))
            except InputError as error:
                raise plugins.fault(team.code, f"{group.name} in the background: {error}") from None
        return chosen, memory._replace(chosen=chosen)

    def learn(
        self, env: Environment, world: State, memory: _Memory, step: Transition, taken: Array, /
    ) -> _Memory:
        seen = self._seen(env, world, step.reward)
        each = zip(self.groups, memory.teams, memory.chosen, seen, strict=True)
        for group, team, chosen, own in each:
            for place, seat in enumerate(group.seats):
                if taken[seat] != chosen[place]:
                    team.overruled(place, int(taken[seat]))
            team.learn(own, step.is_last)
        return memory._replace(seen=seen)
