"""Evaluates several episodes on Melting Pot at once, so that one call to JAX serves them all.

A call has a fixed cost that is most of what the residents and a small network take. Each episode is
the one that `LuaScenario` would play.
"""

import dataclasses
import functools
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from normpot.agents.acting import action_key
from normpot.core.environment import ADVICE, Facts
from normpot.core.policy import Policy, PolicyState
from normpot.engines.lab2d.builder import Level
from normpot.evaluation import policies
from normpot.evaluation.recorder import Recorder
from normpot.residents import harvest
from normpot.substrates.normative_harvest import lua_state, prefabs
from normpot.substrates.normative_harvest.config import HarvestConfig
from normpot.worlds.normative_harvest import lua_scenario
from normpot.worlds.normative_harvest.jax_scenario import (
    SIGNAL,
    JaxScenario,
    episode_stream,
    opening_color,
)

EPISODES = 6
_FEWEST_FRAMES = 60_000  # Building more levels costs about as much as it saves on so many.
_FROM_JAX = {"SYMBOLIC", "READY_TO_SHOOT", SIGNAL}


@dataclasses.dataclass
class _Levels:
    config: HarvestConfig
    built: list[Level] = dataclasses.field(default_factory=list)
    frames_asked_for: int = 0


@functools.lru_cache(maxsize=1)
def _latest(config: HarvestConfig) -> _Levels:
    return _Levels(config)


def _levels(config: HarvestConfig) -> _Levels:
    """The last evaluation's levels serve the next seed, and both arms: JAX shows the signal."""
    return _latest(config.replaced({"enable_treatment_condition": False}))


def pays_off(config: HarvestConfig, policy: Policy, count: int) -> bool:
    """It does in one long evaluation, or in a process that has had many, such as a study's."""
    fits = config.normative_gate and bool(config.focal_players) and count > 1
    reads = {name for name in policy.observations or () if not name.startswith(ADVICE)}
    if not (fits and reads <= _FROM_JAX and policy.compiles):
        return False
    _levels(config).frames_asked_for += count * config.episode_timesteps
    return _levels(config).frames_asked_for >= _FEWEST_FRAMES


@jax.jit
def _choose(
    task: JaxScenario, policy: Policy, words: jax.Array, memories: PolicyState
) -> tuple[jax.Array, PolicyState]:
    """Returns each episode's next notes and actions, as one row of words, and its memory.

    A row of `words` has the seed, the episode, the frame, the notes and two snapshots.
    """

    def situation(row: jax.Array) -> tuple[Any, ...]:
        notes, snapshots = jnp.split(row[3:], [2 + 2 * task.arena.num_players])
        earlier, latest = snapshots.view(jnp.float32).reshape(2, -1)
        reading, stale = lua_scenario.read_episode(task, True, earlier, latest, notes)
        episode = task.follow(stale, reading.state, reading.outcome)
        told = task.observe(episode)
        reward = jnp.where(row[2] > 0, task.arena.of_focal(reading.outcome.reward), 0)
        notes = jnp.concatenate([episode.stream, *episode.cases], dtype=jnp.uint32)
        return notes, harvest.background(task.situation(episode)), told, reward

    def act(own: tuple[Any, ...]) -> tuple[jax.Array, Any]:
        memory, seen, reward, moment = own
        chosen: tuple[jax.Array, Any] = policy.act(
            policy.remember(memory, reward), seen, action_key(*moment)
        )
        return chosen

    notes, actions, seen, reward = jax.vmap(situation)(words)
    # One by one, since a batch would round differently.
    focal, memories = jax.lax.map(act, (memories, seen, reward, words[:, :3]))
    everybody = jax.vmap(task.seat)(focal, actions)
    return jnp.concatenate([notes, everybody], axis=1, dtype=jnp.uint32), memories


def frames(
    config: HarvestConfig, policy: Policy, seed: int, episodes: range
) -> Iterator[list[Facts]]:
    """Plays these episodes, and yields each one's raw facts after every frame."""
    kept, count = _levels(config), config.num_players
    kept.built += [prefabs.level(kept.config, seed) for _ in episodes[len(kept.built) :]]
    levels = kept.built[: len(episodes)]
    for level, episode in zip(levels, episodes, strict=True):
        level.seed, color = seed, opening_color(config, seed, episode)
        level.lab2d.write_property("institution.openingColor", str(color))
        level.start(episode)

    view, *_ = policies.views_for(policy.observations)
    task, on_device = jax.device_put((JaxScenario.of(config, view), policy))
    memory = policy.init(len(config.focal_players))
    memories = jax.tree.map(lambda leaf: jnp.stack([leaf] * len(episodes)), memory)
    moments = np.array([(seed, episode, 0) for episode in episodes], np.uint32)
    notes = np.pad(
        [episode_stream(seed, episode) for episode in episodes], ((0, 0), (0, 2 * count))
    )
    earlier = latest = np.stack([lua_state.snapshot(level) for level in levels])
    for frame in range(config.episode_timesteps):
        moments[:, 2] = frame
        words = np.hstack([moments, notes, earlier.view(np.uint32), latest.view(np.uint32)])
        reply, memories = _choose(task, on_device, words, memories)
        notes, actions = np.split(np.asarray(reply), [-count], axis=1)
        actions, snapshots = actions.view(np.int32), []
        policies.check_actions(policy, actions, task.num_actions)
        for level, own in zip(levels, actions, strict=True):
            level.advance(own)
            snapshots.append(lua_state.snapshot(level))
        earlier, latest = latest, np.stack(snapshots)
        yield [
            {"earlier": earlier[k], "latest": latest[k], "notes": notes[k], "actions": actions[k]}
            for k in range(len(levels))
        ]


def recorded(
    config: HarvestConfig,
    policy: Policy,
    seed: int,
    count: int,
    new: Callable[[], Recorder],
) -> Iterator[Recorder]:
    """Yields a `new` recorder for each of a seed's first episodes, with all its frames."""
    task, focal = jax.device_put(JaxScenario.of(config)), list(config.focal_players)
    for start in range(0, count, EPISODES):
        episodes = range(start, min(start + EPISODES, count))
        recorders, waiting = [new() for _ in episodes], []
        for frame, raw in enumerate(frames(config, policy, seed, episodes), start=1):
            waiting.append(raw)
            if len(waiting) == lua_scenario.CHUNK or frame == config.episode_timesteps:
                for recorder, own in zip(recorders, zip(*waiting, strict=True), strict=True):
                    facts = lua_scenario.as_trace(task, True, own)
                    recorder.add_piece(None, facts["r_total"][:, focal], facts)
                waiting = []
        yield from recorders


def if_it_pays_off(
    config: HarvestConfig, policy: Policy, seed: int, count: int, new: Callable[[], Recorder]
) -> Iterator[Recorder] | None:
    """Returns what `recorded` yields, or None if the episodes are better played one by one."""
    return recorded(config, policy, seed, count, new) if pays_off(config, policy, count) else None
