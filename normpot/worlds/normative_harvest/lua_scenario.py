"""Normative Harvest on Melting Pot with its residents inside."""

import functools
from collections.abc import Callable, Collection, Sequence
from typing import Any

import dm_env
import jax
import jax.numpy as jnp
import numpy as np

from normpot.core import environment, runtime
from normpot.core.environment import ADVICE, Facts, Trace
from normpot.core.errors import InputError
from normpot.engines.grid.geometry import SIDE
from normpot.engines.lab2d import builder, events
from normpot.engines.lab2d.components import INSTITUTION_COLUMNS
from normpot.engines.pure import per_frame
from normpot.engines.pure.packing import Layout, Packed
from normpot.residents import harvest, open_cases
from normpot.substrates.normative_harvest import lua_state, prefabs
from normpot.substrates.normative_harvest.config import HarvestConfig
from normpot.substrates.normative_harvest.facts import BERRY_REWARDS
from normpot.substrates.normative_harvest.twin import observation
from normpot.substrates.normative_harvest.twin.arena import Arena
from normpot.substrates.normative_harvest.twin.state import Rules
from normpot.worlds.normative_harvest import recording
from normpot.worlds.normative_harvest.jax_scenario import JaxScenario, episode_stream, opening_color
from normpot.worlds.normative_harvest.recording import Episode

CHUNK = 250  # Frames that are turned into a record at once.


def read_episode(task: JaxScenario, gate: bool, earlier: Any, latest: Any, notes: Any) -> Any:
    """Returns a reading, and the scenario's state with the open cases as `notes` has them."""
    reading = lua_state.read(task.arena, earlier, latest, gate)
    is_open, pardon = notes[2:].reshape(2, -1).astype(jnp.int32)
    return reading, Episode(reading.state, open_cases.OpenCases(is_open == 1, pardon), notes[:2])


@functools.cache
def _residents_step(gate: bool, symbolic: bool, advisers: tuple[str, ...]) -> per_frame.Program:
    """Returns the function from a frame to the residents' notes and actions, and to the views."""

    def step(packed_task: Packed, frame: Packed) -> tuple[None, Packed]:
        task = packed_task.unpacked()
        arena, (reading, stale) = task.arena, read_episode(task, gate, *frame.unpacked())
        episode = task.follow(stale, reading.state, reading.outcome)
        now = task.situation(episode)
        notes = jnp.concatenate([episode.stream, *episode.cases], dtype=jnp.uint32)
        views = [arena.of_focal(harvest.SCRIPTS[name](now)).astype(jnp.int32) for name in advisers]
        if symbolic:
            views.append(observation.symbolic(arena, task.rules, episode.world))
        return None, Packed.of((notes, harvest.background(now).astype(jnp.int32), views))

    return step


@functools.partial(jax.jit, static_argnames="gate")
def _facts(task: JaxScenario, gate: bool, frames: Facts) -> Facts:
    """Turns a stack of what `LuaScenario.facts` returns into a trace."""

    def one_frame(raw: Facts) -> Facts:
        seen, before = read_episode(task, gate, raw["earlier"], raw["earlier"], raw["notes"])
        after = lua_state.read(task.arena, raw["earlier"], raw["latest"], gate)
        record = recording.frame(task.arena, before, seen.violating, after.outcome, after.state)
        aimed_in = before.world if gate else after.state  # Stock zaps resolve after the moves.
        facts = recording.facts(task.arena, record, raw["actions"], aimed_in, after.state)
        if gate:
            return facts
        return facts | {"frozen": after.frozen, "present": facts["present"] & ~after.frozen}

    return jax.vmap(one_frame)(frames)


def as_trace(task: JaxScenario, gate: bool, frames: Sequence[Facts]) -> Trace:
    """Takes up to `CHUNK` frames. Fewer are filled up, so that all compile as one.

    A single frame is not, since institutions ask for every frame alone.
    """
    missing = CHUNK - len(frames) if len(frames) > 1 else 0
    padded = environment.stacked([*frames, *[frames[-1]] * missing])
    return {
        k: np.asarray(values)[: len(frames)] for k, values in _facts(task, gate, padded).items()
    }


def _require_jax() -> None:
    if runtime.jax_would_hang():
        raise InputError(
            "Harvest's residents and SYMBOLIC need JAX, which hangs after a fork; use spawn, "
            "or make every player focal and observe only pictures"
        )


class LuaScenario(builder.LevelEnvironment):
    """A `dm_env.Environment` over lists with one entry for each focal player.

    JAX runs the residents, the scripts, the symbolic view and the record. Without any of them it
    is left unstarted, so that the scenario also runs in a forked worker.
    """

    def __init__(
        self,
        config: HarvestConfig,
        seed: int,
        observations: Collection[str],
    ) -> None:
        runtime.dispatch_inline()
        super().__init__(prefabs.level(config, seed), config.focal_players)
        self.config = config
        advisers = tuple(name for name in harvest.SCRIPTS if ADVICE + name in observations)
        symbolic = "SYMBOLIC" in observations
        self._from_jax = [ADVICE + name for name in advisers] + ["SYMBOLIC"] * symbolic
        self._from_lua = [
            name for name in dict.fromkeys(observations) if name not in self._from_jax
        ]
        self._program = config.normative_gate, symbolic, advisers
        self._uses_jax = bool(len(self._seats) < config.num_players or self._from_jax)
        self._views: list[Any] = []
        self._notes = np.zeros(0, np.uint32)

    def __getstate__(self) -> dict[str, Any]:
        """Leaves out JAX's arrays, since loading them would start it."""
        return {name: one for name, one in vars(self).items() if name not in ("_task", "_compiled")}

    @functools.cached_property
    def _compiled(self) -> tuple[Callable[[Packed], tuple[None, Packed]], Layout]:
        """The residents' step for this task, and the layout of the frames that it takes."""
        task = jax.device_put(Packed.on_host(self._task))
        frame = Packed.on_host((self.snapshot, self.snapshot, self._notes))
        program = per_frame.compiled(_residents_step(*self._program), task, frame)
        return functools.partial(program, task), frame.layout

    @functools.cached_property
    def _task(self) -> JaxScenario:
        """Building leaves JAX unstarted, so that a vector environment can still fork."""
        task: JaxScenario = jax.device_put(
            JaxScenario(Arena.of(self.config), Rules.of(self.config))
        )
        return task

    def hold_out(self, episode: int) -> None:
        self._uses_jax = True  # The record needs the residents' notes.
        color = opening_color(self.config, self.level.seed, episode)
        self.write_property("institution.openingColor", str(color))

    def begin(self) -> None:
        if self._uses_jax:
            _require_jax()
        self.level.start()
        self.snapshot = lua_state.snapshot(self.level)
        if self._uses_jax:
            self._start_residents()

    def _start_residents(self) -> None:
        _require_jax()
        stream = np.asarray(episode_stream(self.level.seed, self.level.episode))
        self._notes = np.pad(stream, (0, 2 * self.config.num_players))
        self._step_residents(self.snapshot)
        self._uses_jax = True

    def _step_residents(self, latest: np.ndarray) -> None:
        step, layout = self._compiled
        _, reply = step(Packed.on_host((self.snapshot, latest, self._notes), layout))
        self._notes, self._actions, self._views = reply.to_host()
        self.snapshot = latest

    def intended_actions(self) -> np.ndarray:
        """Returns what the background would do, and in the focal seats a resident."""
        if not self._uses_jax:
            self._start_residents()
        return np.array(self._actions)

    def advance(self, everybody: np.ndarray) -> None:
        self.level.advance(everybody)
        latest = lua_state.snapshot(self.level)
        self._frame = {
            "earlier": self.snapshot,
            "latest": latest,
            "notes": self._notes,
            "actions": everybody.astype(np.int32),
        }
        if self._uses_jax:
            self._step_residents(latest)
        else:
            self.snapshot = latest

    def facts(self, detailed: bool) -> Facts:
        """Returns the raw state. One call to JAX for each frame would double a frame's cost."""
        return self._frame

    def collect(self, facts: Sequence[Facts]) -> Trace:
        starts, gate = range(0, len(facts), CHUNK), self.config.normative_gate
        return environment.joined(
            [as_trace(self._task, gate, facts[k : k + CHUNK]) for k in starts]
        )

    def stacked(self) -> builder.Stacked:
        seen = self.level.stacked(self._seats, self._from_lua)
        seen |= zip(self._from_jax, self._views, strict=True)
        return seen | {"REWARD": np.array([self.level.reward(seat) for seat in self._seats])}

    def scripted_actions(self) -> np.ndarray:
        """Returns what a resident would do in the focal seats."""
        return self.intended_actions()[self._seats]

    def observation_bounds(self) -> builder.Bounds:
        bounds: builder.Bounds = dict.fromkeys(self._from_jax, (0, self.level.num_actions - 1))
        return bounds | dict.fromkeys(("SYMBOLIC", "READY_TO_SHOOT", "PERMITTED_COLOR"), (0, 1))

    def reward_parts(self) -> list[dict[str, float]]:
        """α is 0 here unless it is paid."""
        berries = [0.0] * self.config.num_players
        for name, fields in events.decoded(self):
            if name == "eating":
                berries[fields["player_index"] - 1] += BERRY_REWARDS[fields["berry_color"] - 1]
        rows = self.level.read("STATE.PLAYERS").reshape(self.config.num_players, -1).tolist()
        parts = []
        for seat in self._seats:
            own = dict(zip(INSTITUTION_COLUMNS, rows[seat], strict=True))
            if not self.config.normative_gate:  # Melting Pot's own sanctions keep no account.
                own["penalty"] = berries[seat] - own["reward"]
            parts.append(
                {
                    "berries": berries[seat],
                    "penalties": 0 - own["penalty"],  # Not -0.0.
                    "beta": 0 - own["beta"],
                    "c": 0 - own["c"],
                    "alpha": own["alpha"] if self.config.alpha_in_reward else 0.0,
                }
            )
        return parts

    def observation_spec(self) -> list[dict[str, dm_env.specs.Array]]:
        shape = (SIDE, SIDE, len(observation.CHANNELS))
        kinds = dict.fromkeys(self._from_jax, ((), np.int32)) | {"SYMBOLIC": (shape, np.uint8)}
        return [
            {name: self.level.spec(builder.lab2d_name(seat, name)) for name in self._from_lua}
            | {name: dm_env.specs.Array(*kinds[name], name) for name in self._from_jax}
            for seat in self._seats
        ]
