"""A scenario on Melting Pot with its background inside. It is a scenario like the one inside it."""

import contextlib
import functools
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import dm_env
import numpy as np

from normpot.agents.teams import Team
from normpot.core import plugins, registry
from normpot.core.actions import checked_actions
from normpot.core.config import WorldConfig
from normpot.core.environment import Facts, Trace
from normpot.core.errors import InputError
from normpot.core.world import World
from normpot.engines.lab2d import builder
from normpot.evaluation import background, members, policies
from normpot.evaluation.acme_team import AcmeTeam


class PopulatedScenario(builder.LevelEnvironment):
    """The background starts each episode afresh, with draws of its own, and learns no weights."""

    def __init__(
        self,
        world: World,
        config: WorldConfig,
        seed: int,
        observations: Collection[str] | None,
        options: Mapping[str, Any],
    ) -> None:
        self._world, self.config = world.name, members.loaded(world, config)
        options = background.scenario_options(self._groups, options)
        build = functools.partial(world.lua.scenario, config.all_focal, seed, **options)

        @functools.cache
        def usual() -> tuple[str, ...]:
            with contextlib.closing(build(None)) as plain:
                return tuple(plain.observation_spec()[0])

        asked = [observations] if isinstance(observations, str) else observations
        self._shown = usual() if asked is None else tuple(asked)
        self._needs = []
        for group in self._groups:
            needs = policies.needs_of(world, config.all_focal, group.policy, self._actor(group, 0))
            self._needs.append(usual() if needs is None else needs)
        withheld = config.withheld_observations
        theirs = [name for needs in self._needs for name in needs if name not in withheld]
        self.scenario: builder.LevelEnvironment = build([*dict.fromkeys([*self._shown, *theirs])])
        self._hidden = set(theirs) - set(self._shown)
        super().__init__(self.scenario.level, config.focal_players)
        self.players_leave = self.scenario.players_leave
        self._teams: list[Team] = []

    def __getattr__(self, name: str) -> Any:
        """Panels and metrics read what a world's own scenario keeps, such as its ledger."""
        if name.startswith("_") or "scenario" not in vars(self):
            raise AttributeError(name)
        return getattr(self.scenario, name)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_groups"} | {
            "_teams": []
        }

    @functools.cached_property
    def _groups(self) -> list[background.Group]:
        return background.groups(registry.get_world(self._world), self.config)

    def _actor(self, group: background.Group, seed: int) -> Any:
        world = registry.get_world(self._world)
        return policies.actor_for(world, self.config.for_background, group.policy, seed)

    def _seen_by(self, place: int) -> builder.Stacked:
        seats, withheld = list(self._groups[place].seats), self.config.withheld_observations
        return {
            name: np.zeros((len(seats), *withheld[name]), np.float32)
            if name in withheld
            else self._seen[name][seats]
            for name in (*self._needs[place], "REWARD")
        }

    @property
    def num_actions(self) -> int:
        return self.scenario.num_actions

    def hold_out(self, episode: int) -> None:
        self.scenario.hold_out(episode)

    def begin(self) -> None:
        self.scenario.begin()
        self._seen, self._teams = self.scenario.stacked(), []
        self._intended: np.ndarray | None = None
        moment = np.random.SeedSequence([self.level.seed, self.level.episode])
        for place, seed in enumerate(moment.generate_state(len(self._groups)).tolist()):
            actor = self._actor(self._groups[place], seed)
            self._teams.append(actor if isinstance(actor, Team) else AcmeTeam(actor))
            self._teams[-1].begin(self._seen_by(place))

    def _choose(self, place: int) -> np.ndarray:
        group, team = self._groups[place], self._teams[place]
        chosen = team.act(self._seen_by(place))
        if group.actions:
            chosen = [group.actions[action] for action in chosen]
        try:
            return checked_actions(chosen, len(group.seats), self.num_actions)
        except InputError as error:
            raise plugins.fault(team.code, f"{group.name} in the background: {error}") from None

    def intended_actions(self) -> np.ndarray:
        """The background chooses once in a frame, however often it is asked."""
        if self._intended is None:
            self._intended = np.zeros(self.level.num_players, np.intp)
            for place, group in enumerate(self._groups):
                self._intended[list(group.seats)] = self._choose(place)
        return self._intended.copy()

    def advance(self, actions: np.ndarray) -> None:
        everybody = self.intended_actions()
        everybody[self._seats] = actions
        self.advance_all(everybody)

    def advance_all(self, actions: np.ndarray, /) -> None:
        overruled = actions != self.intended_actions()
        self.scenario.advance_all(actions)
        self._seen, self._actions = self.scenario.stacked(), np.array(actions, np.int32)
        self._intended = None
        for place, (group, team) in enumerate(zip(self._groups, self._teams, strict=True)):
            for own, seat in enumerate(group.seats):
                if overruled[seat]:
                    team.overruled(own, int(actions[seat]))
            team.learn(self._seen_by(place), not self.level.running)

    def step_everybody(self, actions: np.ndarray) -> dm_env.TimeStep:
        self.advance_all(actions)
        return self._timestep(first=False)

    def facts(self, detailed: bool) -> Facts:
        """A world in which every seat is focal may leave out the rewards and the actions."""
        own = self.scenario.facts(detailed)
        return {"own": own, "reward": np.array(self._seen["REWARD"]), "action": self._actions}

    def collect(self, facts: Sequence[Facts]) -> Trace:
        common = {name: np.array([frame[name] for frame in facts]) for name in ("reward", "action")}
        return common | self.scenario.collect([frame["own"] for frame in facts])

    def _of_focal(self, each: Sequence[Any]) -> list[Any]:
        return [each[seat] for seat in self._seats]

    def paid(self, seat: int) -> float:
        return self.scenario.paid(seat)

    def finished(self) -> list[bool]:
        return self._of_focal(self.scenario.finished())

    def in_play(self) -> np.ndarray | bool:
        in_play = self.scenario.in_play()
        return in_play[self._seats] if isinstance(in_play, np.ndarray) and in_play.ndim else in_play

    def stacked(self) -> builder.Stacked:
        seen = self._seen.items()
        return {name: values[self._seats] for name, values in seen if name not in self._hidden}

    def _timestep(self, first: bool) -> dm_env.TimeStep:
        rewards = [np.array(self.paid(seat)) for seat in self._seats]
        return self.level.timestep(first, rewards, self.observation())

    def observation(self) -> list[builder.Observation]:
        return [
            {name: np.array(self._seen[name][seat]) for name in self._shown} for seat in self._seats
        ]

    def observation_spec(self) -> list[dict[str, dm_env.specs.Array]]:
        specs = self._of_focal(self.scenario.observation_spec())
        return [{name: own[name] for name in self._shown} for own in specs]

    def observation_bounds(self) -> builder.Bounds:
        return self.scenario.observation_bounds()

    def action_spec(self) -> tuple[dm_env.specs.DiscreteArray, ...]:
        return tuple(self._of_focal(self.scenario.action_spec()))

    def reward_parts(self) -> list[dict[str, float]]:
        return self._of_focal(self.scenario.reward_parts())

    def close(self) -> None:
        self.scenario.close()
