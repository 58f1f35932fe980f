"""The loop that plays a policy's episodes in any world, on either engine."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import functools
from collections.abc import Collection, Iterator, Sequence

import numpy as np
from etils import epy

from normpot.core.config import WorldConfig
from normpot.core.environment import Array, Environment, Transition
from normpot.core.experiment import Experiment
from normpot.core.policy import Actor, Policy
from normpot.core.registry import get_world
from normpot.core.tallies import EpisodeResult
from normpot.core.world import World
from normpot.evaluation import governed, policies
from normpot.evaluation.environments import make_env
from normpot.evaluation.recorder import Recorder, kept_facts

with epy.lazy_imports():
    from normpot.engines.pure import stepwise
    from normpot.evaluation import compiled, external_policies, live_episode

MAX_EPISODES = 100_000


def frames(
    env: Environment, actor: Actor, seed: int, episode: int, to_the_end: bool = True
) -> Iterator[tuple[Array, Transition]]:
    """Plays one episode from Python, and yields each frame's actions and what came of them.

    With `to_the_end` the background plays on without the focal players, so that the group's
    metrics do not depend on how long those last.
    """
    live = live_episode.LiveEpisode(env, env.start(seed, episode), actor)
    while not live.over:
        actions = live.propose()
        yield actions, live.step(actions)
    state, transition = live.state, live.transition
    for _ in range(live.frame, env.episode_length if to_the_end else 0):
        if transition.truncated or not transition.others_play_on:
            return
        state, transition = env.step(state, idle := np.zeros(len(actions), np.int32))
        yield idle, transition


def play(
    world: World, config: WorldConfig, env: Environment, actor: Actor, seed: int, episode: int
) -> Recorder:
    """Plays one episode from Python, and returns what was recorded of it."""
    recorder = Recorder(world, config, env, actor)
    for actions, transition in frames(env, actor, seed, episode):
        recorder.add(actions, transition)
    return recorder


def _stepped_on_jax(world: World, config: WorldConfig, policy: Policy) -> Environment:
    """Returns the world on JAX, with the observations that the policy would get on Lua."""
    wanted, shown = policy.observations, None
    is_external = isinstance(policy, external_policies.ExternalPolicy)
    if is_external and (wanted is not None or world.players.observations):
        wanted = shown = policies.needs_of(world, config, policy, None)
    env = make_env(Experiment(world.name, config), "jax", observations=wanted)
    policies.check_offered(env.spec.observations, policy)
    return stepwise.Stepwise(env, shown)


def _recorded_compiled(
    world: World, config: WorldConfig, policy: Policy, seed: int, count: int, whole_trace: bool
) -> Iterator[Recorder]:
    """Plays the episodes on JAX, with the world and the policy as one program."""
    env = make_env(Experiment(world.name, config), "jax", observations=policy.observations)
    kept = kept_facts(world, whole_trace)
    needed = None if kept is None else (*kept, *governed.records(world, config))
    for actions, rewards, facts, terminated in compiled.episodes(env, policy, seed, count, needed):
        recorder = Recorder(world, config, env, whole_trace=whole_trace)
        recorder.add_piece(actions, rewards, facts)
        recorder.terminated = terminated
        yield recorder


def recorded(
    world: World,
    config: WorldConfig,
    policy: Policy,
    seed: int,
    count: int,
    engine: str,
    marks: Collection[int] = (),
    whole_trace: bool = False,
) -> Iterator[tuple[Recorder, list[EpisodeResult]]]:
    """Plays a seed's first episodes, in the environment that training steps.

    Args:
      world: its record, whose measures decide which facts are kept.
      config: its parameters, institutions and population.
      policy: plays the focal seats. On JAX it is compiled with the world if it can be.
      seed: chooses the episodes and the policy's draws.
      count: the number of episodes.
      engine: "jax" or "lua".
      marks: frames at which to take the results so far.
      whole_trace: whether to keep every fact.

    Yields:
      Each episode's recorder as the episode ends, with its results at the `marks`.
    """
    together: Iterator[Recorder] | None = None
    if engine == "jax" and policy.compiles and not marks:
        together = _recorded_compiled(world, config, policy, seed, count, whole_trace)
    as_the_rules_play = not (config.governance or config.seats_background)
    if engine == "lua" and as_the_rules_play and not marks and world.lua.side_by_side:
        new = functools.partial(Recorder, world, config, None, whole_trace=whole_trace)
        together = world.lua.side_by_side(config, policy, seed, count, new)
    if together:
        yield from ((recorder, []) for recorder in together)
        return

    actor, repeats = policies.actor_for(world, config, policy, seed), collections.Counter(marks)
    if engine == "jax":
        env = _stepped_on_jax(world, config, policy)
    else:
        env = make_env(
            Experiment(world.name, config),
            "lua",
            observations=policies.needs_of(world, config, policy, actor),
            seed=seed,
            all_facts=kept_facts(world, whole_trace) is None,
            options=policy.scenario_options,
        )
    with contextlib.closing(env):
        for episode in range(count):
            if episode and world.players.renewed_each_episode and world.players.actor:
                actor = world.players.actor(config, policy, seed, episode) or actor
            recorder, timeline = Recorder(world, config, env, actor, whole_trace), []
            for actions, transition in frames(env, actor, seed, episode):
                recorder.add(actions, transition)
                if repeats and recorder.frames in repeats:
                    timeline += [recorder.result(over=False)] * repeats[recorder.frames]
            yield recorder, timeline


def _results(
    world: World,
    config: WorldConfig,
    policy: Policy,
    seed: int,
    count: int,
    engine: str,
    marks: Sequence[int] = (),
    conduct: bool = False,
) -> list[EpisodeResult]:
    frames = [max(mark, 1) for mark in marks]
    played = recorded(world, config, policy, seed, count, engine, frames, whole_trace=conduct)
    return [recorder.result()._replace(timeline=timeline) for recorder, timeline in played]


@functools.lru_cache(maxsize=64)
def _of_reference(
    name: str, config: WorldConfig, seed: int, count: int, engine: str
) -> list[EpisodeResult]:
    world = dataclasses.replace(get_world(name), trace_metrics=())
    assert world.measures.reference
    script = policies.script(name, config, world.measures.reference.policy)
    return _results(world, config, script, seed, count, engine)


def with_reference(
    world: World, config: WorldConfig, results: Sequence[EpisodeResult], seed: int, engine: str
) -> list[EpisodeResult]:
    """Adds the gaps to the same episodes as played by the world's reference, if it has one."""
    scorer = world.measures.scorer
    if not (world.measures.reference and scorer and scorer.compare):
        return list(results)
    config = scorer.reference_config(config) if scorer.reference_config else config
    return list(
        map(scorer.compare, results, _of_reference(world.name, config, seed, len(results), engine))
    )


def measured(
    world: World,
    config: WorldConfig,
    policy: Policy,
    seed: int,
    count: int,
    engine: str,
    marks: Sequence[int] = (),
    conduct: bool = False,
) -> list[EpisodeResult]:
    """Plays a seed's first episodes as `recorded` does, and returns each one's metrics.

    With `marks` a result also has a `timeline`, and with `conduct` each seat's means of all facts.
    """
    scorer, reference = world.measures.scorer, world.measures.reference
    yardstick = reference and policies.script(world.name, config, reference.policy)
    if yardstick and not config.focal_players:
        policy = yardstick  # Nothing else would play.
    results = _results(world, config, policy, seed, count, engine, marks, conduct)
    if policy == yardstick and scorer and scorer.compare:
        return list(map(scorer.compare, results, results))
    return with_reference(world, config, results, seed, engine)
