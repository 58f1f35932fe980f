"""Compares the distributions of the engines' draws, on many short episodes of each.

`comparison.py` starts from Lua's states and hands Lua's draws to JAX, so it cannot see how JAX
draws its spawn points, facings, beams, turns, rules and signals. Here each engine makes its own.
The map is a small one, because Lua's reset takes time for every cell.
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from normpot.engines.grid import movement
from normpot.engines.parity import harness
from normpot.engines.parity.agreement import Outcomes
from normpot.substrates.normative_harvest import lua_state, prefabs
from normpot.substrates.normative_harvest.config import HarvestConfig
from normpot.substrates.normative_harvest.twin import dynamics
from normpot.substrates.normative_harvest.twin.arena import Arena
from normpot.substrates.normative_harvest.twin.state import NUM_COLORS, Action
from normpot.worlds.normative_harvest.jax_scenario import JaxScenario, episode_stream

FEWEST_LUA_EPISODES = 300
JAX_EPISODES = 5000  # Also the most that Lua plays.

_ARENA = Arena("PP1P\nPWPP", num_players=4, focal=(0, 1, 2, 3))
# What everybody does in each frame. Lua orders zaps, planting and moves separately.
_ACTIONS = (Action.ZAP, Action.PLANT_RED, Action.FORWARD, Action.FORWARD)


class Sample(NamedTuple):
    """What an engine drew in E episodes of T frames, with P players."""

    cell: Any  # [E, P] At the reset.
    facing: Any  # [E, P] At the reset.
    beam_rank: Any  # [E, 3]
    permitted: Any  # [E, T + 1]
    posted: Any  # [E, T + 1]
    turn: Any  # [E, T, P] Lower goes first.


def _small(config: HarvestConfig) -> HarvestConfig:
    """Keeps how the rule is drawn and posted. A rule that changes at all does so in every frame."""
    return HarvestConfig(
        permitted_color_index=config.permitted_color_index,
        resample_permitted_color=config.resample_permitted_color,
        rule_change_interval=min(config.rule_change_interval, 1),
        signal_reliability=config.signal_reliability,
        enable_treatment_condition=config.enable_treatment_condition,
        observe_permitted_color=config.observe_permitted_color,
        ascii_map=_ARENA.ascii_map,
        num_players=_ARENA.num_players,
        num_focal=_ARENA.num_players,
    )


@jax.jit
def _read_episode(snapshots: jax.Array) -> Sample:
    readings = jax.vmap(lambda snapshot: lua_state.read(_ARENA, snapshot, snapshot))(snapshots)
    return Sample(
        cell=readings.state.cell[0],
        facing=readings.state.facing[0],
        beam_rank=readings.state.beam_rank[0],
        permitted=readings.state.permitted,
        posted=readings.state.posted,
        turn=readings.turn[1:],
    )


@functools.lru_cache(maxsize=4)
def _sample_lua(config: HarvestConfig, seed: int, episodes: int) -> Sample:
    level, found = prefabs.level(config, seed), []
    for _ in range(episodes):
        level.start()
        snapshots = [lua_state.snapshot(level)]
        for action in _ACTIONS:
            level.advance(np.full(config.num_players, action))
            snapshots.append(lua_state.snapshot(level))
        found.append(jax.device_get(_read_episode(np.stack(snapshots))))
    level.close()
    return Sample(*map(np.stack, zip(*found, strict=True)))


@jax.jit
def _sample_jax(task: JaxScenario, seed: jax.Array) -> Sample:
    def one_episode(number: jax.Array) -> Sample:
        start = task.begin_stream(episode_stream(seed, number))
        reset = start.world

        # Only the rule is carried from frame to frame, so that the rest is never compiled.
        def one_frame(rule: dict[str, jax.Array], action: jax.Array) -> tuple[Any, Any]:
            before = start._replace(world=reset._replace(**rule))
            after = task.play(before, jnp.full(_ARENA.num_players, action))[0].world
            turn = movement.turn_order(
                dynamics.draw_frame(_ARENA, start.stream, rule["frame"]).turn
            )
            next_rule = {name: getattr(after, name) for name in rule}
            return next_rule, (after.permitted, after.posted, turn)

        rule = {"frame": reset.frame, "permitted": reset.permitted, "posted": reset.posted}
        permitted, posted, turn = jax.lax.scan(one_frame, rule, jnp.array(_ACTIONS))[1]
        return Sample(
            cell=reset.cell,
            facing=reset.facing,
            beam_rank=reset.beam_rank,
            permitted=jnp.append(reset.permitted, permitted),
            posted=jnp.append(reset.posted, posted),
            turn=turn,
        )

    sample: Sample = jax.lax.map(one_episode, jnp.arange(JAX_EPISODES))
    return sample


def _draws(sample: Sample) -> Outcomes:
    """Returns each draw as whole numbers. Pairs of draws show whether they are independent.

    The test needs an array's entries to be independent, so no two pairs share a draw. Spawn
    points repel each other, which only makes the test cautious.
    """

    def pairs(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return values[..., :-1:2], values[..., 1::2]

    def joint(one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return np.asarray(one * 256 + other)

    count = len(_ARENA.spawn_cells)
    spawn = np.searchsorted(_ARENA.spawn_cells, sample.cell)
    lie = (sample.posted - sample.permitted) % NUM_COLORS  # 0 for the truth.
    change = np.diff(sample.permitted) % NUM_COLORS
    first = sample.turn.argmin(axis=-1)
    found = {
        "spawn points": spawn,
        "first player's spawn point": spawn[:, 0],
        "gap between two spawn points": (spawn[:, -1] - spawn[:, 0]) % count,
        "facing": sample.facing,
        "facing of two players": joint(*pairs(sample.facing)),
        "order of planting beams": joint(sample.beam_rank[:, 0], sample.beam_rank[:, 1]),
        "opening rule": sample.permitted[:, 0],
        "opening signal": lie[:, 0],
        "opening rule and signal": joint(sample.permitted[:, 0], lie[:, 0]),
        "first turn": first,
        "last turn": sample.turn.argmax(axis=-1),
        "turns of two players": np.less(*pairs(sample.turn)),
        "first turn in two frames": np.equal(*pairs(first)),
        "next rule": change,
        "two changes of rule": joint(*pairs(change)),
        # While the rule holds, its signal is one draw and not T.
        "truthfulness": (lie[:, 1:] == 0)[change != 0],
        "false signal": lie[:, 1:][(change != 0) & (lie[:, 1:] != 0)],
        "next rule and signal": joint(change, lie[:, 1:])[change != 0],
    }
    return {name: values.ravel().tolist() for name, values in found.items()}


def compare_draws(config: HarvestConfig, seed: int, episodes: int = 0) -> dict[str, float]:
    """Returns, for each draw, the p-value of its having one distribution in both engines.

    Lua plays `episodes` short episodes, within this module's two limits. Draws that `config` gives
    no occasion for, such as a false signal at a reliability of 1, are left out.
    """
    config = _small(config)
    episodes = min(max(episodes, FEWEST_LUA_EPISODES), JAX_EPISODES)
    lua = _draws(_sample_lua(config, seed, episodes))
    ours = _draws(jax.device_get(_sample_jax(JaxScenario.of(config), np.uint32(seed))))
    return harness.compare_samples(lua, ours, JAX_EPISODES / episodes)
