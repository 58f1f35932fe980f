"""Both real engines behind one interface, with the test acting for every player."""

import jax
import numpy as np

from normpot.core.registry import get_world
from normpot.evaluation import episodes, policies
from normpot.residents import harvest
from normpot.substrates.normative_harvest import lua_state
from normpot.substrates.normative_harvest.config import HarvestConfig
from normpot.substrates.normative_harvest.facts import Frames, frames_of
from normpot.substrates.normative_harvest.twin import observation
from normpot.substrates.normative_harvest.twin.arena import Arena
from normpot.substrates.normative_harvest.twin.state import Action, violating
from normpot.worlds.normative_harvest import recording
from normpot.worlds.normative_harvest.jax_scenario import JaxScenario, episode_stream
from normpot.worlds.normative_harvest.lua_scenario import LuaScenario

ENGINES = ("lua", "jax")
NORTH, EAST, SOUTH, WEST = range(4)
# So few berries ripen about once in 200,000 frames.
YARD = """
PPPPPPPPPPPP
PPPPPPPPPPPP
PPPPPPPPPPPP
PPPPPPPPPPPP
PPPPPPPPPPPP
PPPPPPPPPPPP
PPPPPPPPPPPP
PPPPPPPPPPPP
P1PP2PP3PPWP
PPPPPPPPPPPP
PPPPPPPPPPPP
PPPPPPPPPPPP
"""
_STEP_TOWARDS = (Action.FORWARD, Action.STEP_RIGHT, Action.BACKWARD, Action.STEP_LEFT)

_read = jax.jit(lua_state.read)
_begin = jax.jit(JaxScenario.begin_stream)
_advice = jax.jit(lambda task, episode: harvest.resident(task.situation(episode)))
_symbolic = jax.jit(observation.symbolic)


@jax.jit
def _play(task, before, actions):
    after, outcome = task.play(before, actions)
    judged = violating(task.rules, before.world)
    frame = recording.frame(task.arena, before, judged, outcome, after.world)
    return after, outcome, frame, violating(task.rules, after.world)


class Table:
    """After each step it has `state`, `outcome` and `violating`."""

    def step(self, *actions):
        """Players without an action stand still."""
        self._step(np.pad(np.array(actions, np.int32), (0, self.count - len(actions))))
        return self.outcome

    def wait(self, frames):
        for _ in range(frames):
            self.step()

    def place(self, player):
        row, column = divmod(int(self.state.cell[player]), self.arena.size[0])
        return column, row, int(self.state.facing[player])

    def arrange(self, *places):
        """Walks the players to their (column, row, facing)."""
        rng = np.random.default_rng(0)
        for _ in range(500):
            actions = [self._towards(player, *place, rng) for player, place in enumerate(places)]
            if not any(actions):
                return self
            self.step(*actions)
        raise AssertionError("the players did not arrive")

    def _towards(self, player, column, row, facing, rng):
        x, y, now = self.place(player)
        if now != facing:
            return Action.TURN_RIGHT
        wanted = (row < y, column > x, row > y, column < x)
        if not any(wanted):
            return Action.NOOP
        way = rng.integers(4) if rng.random() < 0.2 else rng.choice(np.flatnonzero(wanted))
        return _STEP_TOWARDS[(way - facing) % 4]


class LuaTable(Table):
    def __init__(self, config, seed):
        self.count, self.arena = config.num_players, Arena.of(config)
        self.env, self._facts = LuaScenario(config, seed, ["SYMBOLIC"]), []
        self.env.reset()
        self._look(self.env.snapshot)

    def _look(self, earlier):
        reading = jax.device_get(_read(self.arena, earlier, self.env.snapshot))
        self.state, self.outcome, self.violating = reading[:3]

    def _step(self, actions):
        earlier = self.env.snapshot
        timestep = self.env.step(actions)
        self._facts.append(self.env.facts(detailed=True))
        self._look(earlier)
        np.testing.assert_allclose(timestep.reward, self.outcome.reward, rtol=1e-6)

    def advice(self):
        return self.env.scripted_actions()

    def view(self, player):
        return self.env.observation()[player]["SYMBOLIC"]

    def frames(self):
        return frames_of(self.env.collect(self._facts))


class JaxTable(Table):
    def __init__(self, config, seed):
        self.count, self.task = config.num_players, jax.device_put(JaxScenario.of(config))
        self.arena, self._frames = self.task.arena, []
        self._episode = _begin(self.task, episode_stream(seed, 0))
        self.state = jax.device_get(self._episode.world)
        self.violating = np.asarray(violating(self.task.rules, self.state))

    def _step(self, actions):
        self._episode, *rest = _play(self.task, self._episode, actions)
        self.state, self.outcome, frame, self.violating = jax.device_get(
            (self._episode.world, *rest)
        )
        self._frames.append(frame)

    def advice(self):
        return np.asarray(_advice(self.task, self._episode))

    def view(self, player):
        return np.asarray(_symbolic(self.arena, self.task.rules, self.state))[player]

    def frames(self):
        return Frames(*map(np.stack, zip(*self._frames, strict=True)))


def records(config, policy, seed, count, engine):
    """Returns the record of each episode that an evaluation plays."""
    script = policies.script("normative_harvest", config, policy)
    played = episodes.recorded(get_world("normative_harvest"), config, script, seed, count, engine)
    return [frames_of(recorder.trace()) for recorder, _ in played]


def table(engine, seed=0, **settings):
    config = HarvestConfig(num_focal=settings.get("num_players", 16), **settings)
    return {"lua": LuaTable, "jax": JaxTable}[engine](config, seed)


def yard(engine, *places, **settings):
    """Three grey players, who are violators unless there is a grace."""
    settings = {"ascii_map": YARD, "num_players": 3, "startup_grey_grace": 0} | settings
    return table(engine, **settings).arrange(*places)
