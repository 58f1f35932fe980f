"""Plays and measures evaluation episodes of Normative Harvest, on either engine."""

import dataclasses
import functools
from collections.abc import Collection, Iterator
from typing import Any

import acme
import jax
import jax.numpy as jnp
import numpy as np
from acme.utils import loggers

from normpot import matches
from normpot.agents import teams
from normpot.agents.actor import ScriptedActor
from normpot.agents.policy import Policy, action_key
from normpot.jax_engine import recording
from normpot.jax_engine.environment import Episode, HarvestTask, episode_stream
from normpot.jax_engine.state import NUM_COLORS, violating
from normpot.metrics import harvest as metrics
from normpot.metrics.record import Frames
from normpot.metrics.tallies import EpisodeResult
from normpot.residents import harvest
from normpot.substrates.normative_harvest import builders
from normpot.substrates.normative_harvest.config import ADVICE, HarvestConfig

_BATCH = 6  # Episodes. With one size for any count, a study compiles once.
_MAX_PLAYER_FRAMES = 2_000_000  # In one batch's record: about 100 MB.


def _opening_color(config: HarvestConfig, seed: int, episode: int) -> int:
    """Resampled colours take turns. Red pays double, so a chance surplus would shift every mean."""
    if config.resample_permitted_color:
        return (seed + episode) % NUM_COLORS + 1
    return config.permitted_color_index


@functools.partial(jax.jit, static_argnames=("script", "length"))
def _play_batch(
    task: HarvestTask,
    policy: Policy | None,
    script: str | None,
    length: int,
    seed: jax.Array,
    episodes: jax.Array,
    colors: jax.Array,
) -> Frames:
    num_focal = len(task.arena.focal)

    def play_one(number: jax.Array, color: jax.Array) -> Frames:
        opening = dataclasses.replace(task, rules=task.rules._replace(opening_color=color))

        def one_frame(carry: tuple[Episode, Any], frame: jax.Array) -> tuple[Any, Frames]:
            before, memory = carry
            if policy:
                key = action_key(seed, number, frame)
                actions, memory = policy.act(memory, task.observe(before), key)
            else:
                assert script
                actions = task.arena.of_focal(harvest.SCRIPTS[script](task.situation(before)))
            after, outcome = task.play(before, actions)
            if policy:
                memory = memory._replace(reward=task.arena.of_focal(outcome.reward))
            judged = violating(task.rules, before.world)
            return (after, memory), recording.frame(
                task.arena, before, judged, outcome, after.world
            )

        memory = policy.network.blank_memory(num_focal) if policy else None
        start = (opening.begin_stream(episode_stream(seed, number)), memory)
        frames: Frames = jax.lax.scan(one_frame, start, jnp.arange(length))[1]
        return frames

    return jax.vmap(play_one, out_axes=1)(episodes, colors)


def _on_jax(config: HarvestConfig, policy: Policy | str, seed: int, count: int) -> Iterator[Frames]:
    script, trained = (policy, None) if isinstance(policy, str) else (None, policy)
    task = HarvestTask.of(config, trained.network.view if trained else "SYMBOLIC")
    length = config.episode_timesteps
    size = max(1, min(_BATCH, _MAX_PLAYER_FRAMES // (length * config.num_players)))
    for start in range(0, count, size):
        numbers = np.arange(start, start + size)
        colors = np.array([_opening_color(config, seed, int(number)) for number in numbers])
        batch = _play_batch(task, trained, script, length, np.uint32(seed), numbers, colors)
        for place in range(min(size, count - start)):
            yield Frames(*(np.asarray(part)[:, place] for part in batch))


def bot(config: HarvestConfig, policy: Any, seed: int) -> Any:
    return teams.Advised(ADVICE + policy) if isinstance(policy, str) else policy.actor(seed)


def _on_lua(config: HarvestConfig, policy: Policy | str, seed: int, count: int) -> Iterator[Frames]:
    script, needs = (policy, ()) if isinstance(policy, str) else (None, policy.observations)
    with builders.scenario(config, seed, needs, script=script, record=True) as env:
        actor = ScriptedActor(env.scripted_actions) if script else bot(config, policy, seed)
        loop = acme.EnvironmentLoop(env, actor, logger=loggers.NoOpLogger(), should_update=False)
        for episode in range(count):
            env.select_episode(episode, _opening_color(config, seed, episode))
            loop.run_episode()
            yield env.frames()


def record(
    config: HarvestConfig, policy: Policy | str, seed: int, count: int, engine: str
) -> Iterator[Frames]:
    """Yields the per-frame records of the first `count` episodes of `seed`."""
    return (_on_lua if engine == "lua" else _on_jax)(config, policy, seed, count)


def _measure(
    config: HarvestConfig, policy: Policy | str, seed: int, count: int, engine: str
) -> list[EpisodeResult]:
    return [
        metrics.measure(frames, config.focal_players, config.normative_gate)
        for frames in record(config, policy, seed, count, engine)
    ]


_measure_once = functools.lru_cache(maxsize=64)(_measure)


def _residents(config: HarvestConfig, seed: int, count: int, engine: str) -> list[EpisodeResult]:
    """Residents never look at the signal, so one set of their episodes serves both arms."""
    unposted = dataclasses.replace(config, enable_treatment_condition=False, altar_coords=None)
    return _measure_once(unposted, "resident", seed, count, engine)


def evaluate(
    config: HarvestConfig, policy: Policy | str, seed: int, count: int, engine: str
) -> list[EpisodeResult]:
    residents = _residents(config, seed, count, engine)
    as_residents = policy == "resident" or not config.focal_players
    episodes = residents if as_residents else _measure(config, policy, seed, count, engine)
    return list(map(metrics.against_resident, episodes, residents))


class _Match(matches.Match):
    """Residents' seats can be overruled too."""

    def _others(self) -> Any:
        return self.env.intended_actions()

    def _advance(self, actions: np.ndarray) -> Any:
        return self.env.step_everybody(actions)


def _result(played: matches.Match) -> EpisodeResult:
    config = dataclasses.replace(played.env.config, episode_timesteps=played.frame)
    own = metrics.measure(played.env.frames(), config.focal_players, config.normative_gate)
    return metrics.against_resident(own, *_residents(config, played.level.seed, 1, "lua"))


def match(
    config: HarvestConfig, policy: Any, seed: int, observations: Collection[str], measured: bool
) -> matches.Match:
    script, needs = (policy, ()) if isinstance(policy, str) else (None, policy.observations)
    env = builders.scenario(config, seed, [*observations, *needs], script=script, record=measured)
    if measured:
        env.select_episode(0, _opening_color(config, seed, 0))
    scripted = ScriptedActor(env.scripted_actions)
    return _Match(env, (lambda seed: scripted) if script else policy.actor, _result)
