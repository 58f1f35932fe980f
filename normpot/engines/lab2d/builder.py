"""Builds Melting Pot levels that repeat exactly, start fast and render only what is asked for."""

import os
import pathlib
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

import dm_env
import numpy as np
from etils import epy
from numpy.typing import ArrayLike

from normpot.core import endings, environment
from normpot.core.actions import checked_actions
from normpot.core.environment import Array, Facts, Observations, Restriction, Trace
from normpot.core.errors import InputError
from normpot.engines.lab2d import meltingpot_import

with epy.lazy_imports():
    from normpot.engines.lab2d import substrate as lab2d_substrate

LUA_FOLDER = pathlib.Path(__file__).resolve().parents[2] / "lua"

Observation = dict[str, np.ndarray]
Stacked = dict[str, np.ndarray]  # Observations and REWARD, each with a first axis of seats.
Bounds = dict[str, tuple[ArrayLike, ArrayLike]]  # The least and the most, to be broadcast.


class Derived(NamedTuple):
    """What JAX works out from the state of a level."""

    observations: Observations
    facts: Facts
    own: Facts  # What the scenario needs for itself, such as its residents' actions.


Reader = Callable[[Array], Derived]  # A pytree, and a pure function of a scenario's `packed` state.


def _location() -> dict[str, str]:
    """dmlab2d finds a level only by a path relative to the level directory."""
    return {
        "levelName": os.path.relpath(LUA_FOLDER, meltingpot_import.root()),
        "levelDirectory": str(meltingpot_import.root()),
    }


def flattened(settings: Mapping[str, Any], component_module: str) -> dict[str, str]:
    """Returns a level's settings in the form that dmlab2d takes."""
    stock = meltingpot_import.load("meltingpot.utils.substrates.builder")
    flat: dict[str, str] = stock.parse_python_settings_for_dmlab2d(dict(settings))
    return flat | _location() | {"componentModule": component_module}


def lab2d_name(player: int, name: str) -> str:
    """Returns dmlab2d's name for an observation as this player has it."""
    return name if name.startswith("WORLD.") else f"{player + 1}.{name}"


class Level:
    """A running Lua level, addressed by player index and discrete action.

    A pickle has the settings, the seed and the number of the episode, but no episode in progress.
    """

    redraws = False  # Draw for each episode what Melting Pot draws once, such as Coins' room.
    # Draw everything from the engine's one generator, endings too, as Melting Pot itself does.
    shares_one_stream = False

    def __init__(
        self,
        settings: Mapping[str, Any],
        component_module: str,
        action_set: Sequence[Mapping[str, int]],
        seed: int,
        folder: pathlib.Path | None = None,
    ) -> None:
        """`folder` is searched for Lua modules, such as `component_module`, before normpot's."""
        own = {"componentFolder": str(folder)} if folder else {}
        self._load(flattened(settings, component_module) | own)
        self.num_players: int = settings["numPlayers"]
        self.num_actions = len(action_set)
        self.seed = seed
        self.episode = -1
        self.running = False
        # The raw actions are not in player order.
        slots = [name.split(".", 1) for name in self._lab2d.action_discrete_names()]
        self._slot_player = np.array([int(player) - 1 for player, _ in slots])
        self._slot_values = np.array(
            [[action[name] for action in action_set] for _, name in slots], np.int32
        )
        self._slots = np.arange(len(slots))

    def _load(self, flat: dict[str, str]) -> None:
        self._lab2d = meltingpot_import.load("dmlab2d").Lab2d(
            meltingpot_import.load("dmlab2d.runfiles_helper").find(), flat
        )
        self._flat = flat

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_lab2d": None, "running": False}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._load(self._flat | _location())  # It may have come from another machine.

    @property
    def lab2d(self) -> Any:
        if self._lab2d is None:
            raise InputError("this environment is closed; build a new one")
        return self._lab2d

    def start(self, episode: int | None = None) -> None:
        """Starts the given episode of this seed, or the next one."""
        self.episode = self.episode + 1 if episode is None else episode
        self.lab2d.write_property("nextEpisode.seed", str(self.seed << 32 | self.episode))
        (ending,) = endings.quantile(*np.array([[self.seed], [self.episode]], np.uint32)).tolist()
        self.lab2d.write_property("nextEpisode.ending", repr(ending / endings.RANGE))
        self.lab2d.write_property("nextEpisode.sharedStream", "true" * self.shares_one_stream)
        self.lab2d.start(self.episode, seed=0)
        self.running = True

    def advance(self, actions: np.ndarray) -> None:
        self.lab2d.act_discrete(self._slot_values[self._slots, actions[self._slot_player]])
        status, _ = self.lab2d.advance()
        self.running = status == status.RUNNING

    def read(self, name: str) -> np.ndarray:
        observation: np.ndarray = self.lab2d.observation(name)
        return observation

    def observe(self, player: int, names: Collection[str]) -> Observation:
        return {name: self.read(f"{player + 1}.{name}") for name in names}

    def observe_all(self, players: Sequence[int], names: Collection[str]) -> list[Observation]:
        """What all of them share is rendered once."""
        shared = {name: self.read(name) for name in names if name.startswith("WORLD.")}
        own = [name for name in names if name not in shared]
        return [self.observe(player, own) | shared for player in players]

    def stacked(self, players: Sequence[int], names: Collection[str]) -> Stacked:
        """Returns each observation with a row for each player. A shared one is not copied."""
        seen = {}
        for name in names:
            if name.startswith("WORLD."):
                shared = self.read(name)
                shape, strides = (len(players), *shared.shape), (0, *shared.strides)
                seen[name] = np.lib.stride_tricks.as_strided(shared, shape, strides)
            else:
                seen[name] = np.array([self.read(f"{player + 1}.{name}") for player in players])
        return seen

    def reward(self, player: int) -> np.ndarray:
        return self.read(f"{player + 1}.REWARD")

    def spec(self, name: str) -> dm_env.specs.Array:
        """Describes an observation such as `1.RGB`; the player's number is left off its name."""
        raw = self.lab2d.observation_spec(name)
        return dm_env.specs.Array(raw["shape"], raw["dtype"], name.lstrip("0123456789").lstrip("."))

    def timestep(self, first: bool, rewards: Any, observations: Any) -> dm_env.TimeStep:
        """Wraps a frame as Melting Pot does, with rewards and a discount of 0 in the first too."""
        if first:
            return dm_env.TimeStep(dm_env.StepType.FIRST, rewards, 0.0, observations)
        if self.running:
            return dm_env.transition(rewards, observations)
        return dm_env.termination(rewards, observations)

    def close(self) -> None:
        self._lab2d = None


class SeatedEnvironment(dm_env.Environment):
    """The `dm_env` interface of substrates and scenarios: lists with an entry for each seat."""

    config: Any  # The world's parameters, if it is a scenario.
    has_pictures = True
    players_leave = False  # Whether a player can be finished while others play on.

    def __init__(self, level: Level, seats: Sequence[int]) -> None:
        self.level = level
        self._seats = list(seats)

    @property
    def num_actions(self) -> int:
        return self.level.num_actions

    def begin(self) -> None:
        raise NotImplementedError

    def advance_focal(self, actions: np.ndarray) -> None:
        raise NotImplementedError

    def reset(self) -> dm_env.TimeStep:
        self.begin()
        return self._timestep(first=True)

    def step(self, action: Sequence[int]) -> dm_env.TimeStep:
        if not self.level.running:
            return self.reset()
        self.advance_focal(checked_actions(action, len(self._seats), self.num_actions))
        return self._timestep(first=False)

    def earned(self, rewards: Sequence[np.ndarray]) -> Sequence[np.ndarray]:
        """Takes the seats' latest rewards, and returns them without any shaping."""
        return rewards

    def stacked(self) -> Stacked:
        raise NotImplementedError

    def _timestep(self, first: bool) -> dm_env.TimeStep:
        seen, places = self.stacked(), range(len(self._seats))
        rewards = np.asarray(seen.pop("REWARD"), np.float64)
        own = [{name: values[place, ...] for name, values in seen.items()} for place in places]
        return self.level.timestep(first, [rewards[place, ...] for place in places], own)

    def observation(self) -> list[Observation]:
        return list(self._timestep(first=False).observation)

    def action_spec(self) -> tuple[dm_env.specs.DiscreteArray, ...]:
        spec = dm_env.specs.DiscreteArray(self.num_actions, np.int64, "action")
        return (spec,) * len(self._seats)

    def reward_spec(self) -> list[dm_env.specs.Array]:
        return [dm_env.specs.Array((), np.float64, "REWARD") for _ in self._seats]

    def events(self) -> list[tuple[str, Any]]:
        return list(self.level.lab2d.events())

    def list_property(self, key: str) -> Any:
        return self.level.lab2d.list_property(key)

    def read_property(self, key: str) -> str:
        return str(self.level.lab2d.read_property(key))

    def write_property(self, key: str, value: str) -> None:
        self.level.lab2d.write_property(key, value)

    def close(self) -> None:
        self.level.close()


class LevelEnvironment(SeatedEnvironment):
    """A world's own rules on a level, with any residents, and without institutions."""

    def __init__(self, level: Level, seats: Sequence[int]) -> None:
        super().__init__(level, seats)
        self._has_every_seat = self._seats == list(range(level.num_players))

    def begin(self) -> None:
        """Starts the next episode. Like `advance`, it makes no observation."""
        self.level.start()

    def hold_out(self, episode: int) -> None:
        """Says that the next episode is this one of an evaluation, and will be measured."""

    def advance_focal(self, actions: np.ndarray, restrict: Restriction | None = None) -> None:
        """Plays a frame with the seats' actions. `restrict` may replace any player's."""
        if restrict or not self._has_every_seat:
            everybody = self.intended_actions()
            everybody[self._seats] = actions
            actions = restrict(everybody) if restrict else everybody
        self.advance(actions)

    def advance(self, actions: np.ndarray) -> None:
        """Takes an action for every player, the residents' too."""
        self.level.advance(actions)

    def paid(self, seat: int) -> float:
        """Returns any player's latest reward."""
        return float(self.level.reward(seat))

    def intended_actions(self) -> np.ndarray:
        """Returns an action for every player: what its resident would do, or else 0."""
        return np.zeros(self.level.num_players, np.intp)

    def in_play(self) -> np.ndarray | bool:
        """Says for each seat, or for all, whether its next action can do anything."""
        return True

    def finished(self) -> list[bool]:
        """Says for each seat whether the rules, and not the clock, have ended its episode."""
        return [False] * len(self._seats)

    def global_state(self) -> np.ndarray:
        """Returns float32[K], for a central critic."""
        return np.zeros(0, np.float32)

    def facts(self, detailed: bool) -> Facts:
        """Returns the latest frame's facts, for `collect`. Only `present` is always wanted."""
        return {}

    def hand_over_reading(self) -> Reader | None:
        """Returns the work that it does with JAX in each frame, if a caller may take that over.

        From then on its observations and facts lack what the reader derives. The caller runs the
        reader on `packed`, and passes the result's `own` to `take_reading`.
        """
        return None

    def packed(self) -> np.ndarray:
        """Returns the latest frame's state, for its reader."""
        raise NotImplementedError

    def take_reading(self, own: Facts) -> None:
        """Takes the scenario's part of what its reader has derived from the latest frame."""

    def collect(self, facts: Sequence[Facts]) -> Trace:
        return environment.stacked(facts)

    def observation_bounds(self) -> Bounds:
        """Returns the range of each observation in any episode. Pictures are left out."""
        return {}

    def reward_parts(self) -> list[dict[str, float]]:
        """Returns, for each seat, the signed amounts that add up to its latest reward."""
        return [{"reward": float(self.level.reward(seat))} for seat in self._seats]


class AllPlayers(LevelEnvironment):
    """A level in which the caller acts for every player."""

    def __init__(self, level: Level, observations: Collection[str]) -> None:
        super().__init__(level, range(level.num_players))
        self._names = sorted(observations, key=lambda name: name.startswith("WORLD."))

    def _timestep(self, first: bool) -> dm_env.TimeStep:
        """Stacking would copy every picture."""
        rewards = [self.level.reward(seat) for seat in self._seats]
        return self.level.timestep(first, rewards, self.level.observe_all(self._seats, self._names))

    def observation_spec(self) -> list[dict[str, dm_env.specs.Array]]:
        return [
            {name: self.level.spec(lab2d_name(seat, name)) for name in self._names}
            for seat in self._seats
        ]


def substrate(level: Level, observations: Collection[str]) -> Any:
    """Returns a Melting Pot `Substrate` in which the caller acts for every player."""
    return as_substrate(AllPlayers(level, observations))


def as_substrate(env: SeatedEnvironment) -> Any:
    return lab2d_substrate.Substrate(env)
