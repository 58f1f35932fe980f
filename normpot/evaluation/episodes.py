"""The loop that plays a policy's episodes in any world, on either engine."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import functools
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from normpot.core.config import WorldConfig
from normpot.core.environment import Array, Environment, Transition
from normpot.core.policy import PolicyOrScript
from normpot.core.registry import get_world
from normpot.core.tallies import EpisodeResult
from normpot.core.world import World
from normpot.evaluation import governed, policies
from normpot.evaluation.recorder import Recorder, kept_facts

if TYPE_CHECKING:
    import acme

MAX_EPISODES = 100_000


def frames(
    env: Environment, actor: acme.Actor, seed: int, episode: int, to_the_end: bool = True
) -> Iterator[tuple[Array, Transition]]:
    """Plays one episode from Python, and yields each frame's actions and what came of them.

    With `to_the_end` the background plays on without the focal players, so that the group's
    metrics do not depend on how long those last.
    """
    from normpot.evaluation.rollout import Rollout

    rollout = Rollout(env, env.start(seed, episode), actor)
    while not rollout.over:
        actions = rollout.propose()
        yield actions, rollout.step(actions)
    state, transition = rollout.state, rollout.transition
    for _ in range(rollout.frame, env.episode_length if to_the_end else 0):
        if transition.truncated or not transition.others_play_on:
            return
        state, transition = env.step(state, idle := np.zeros(len(actions), np.int32))
        yield idle, transition


def play(
    world: World, config: WorldConfig, env: Environment, actor: acme.Actor, seed: int, episode: int
) -> Recorder:
    """Plays one episode from Python, and returns what was recorded of it."""
    recorder = Recorder(world, config, env, actor)
    for actions, transition in frames(env, actor, seed, episode):
        recorder.add(actions, transition)
    return recorder


def _stepped_on_jax(world: World, config: WorldConfig, policy: PolicyOrScript) -> Environment:
    """Returns the world on JAX, with the observations that the policy would get on Lua."""
    from normpot.engines.pure.stepwise import Stepwise
    from normpot.evaluation.external_policies import ExternalPolicy

    if not isinstance(policy, ExternalPolicy):
        return Stepwise.of(world, config, policies.view_of(policy))
    names = policy.observations_in(world, config)
    if policy.observations is None and not world.players.observations:
        return Stepwise.of(world, config, "SYMBOLIC")
    views = [view for view in ("SYMBOLIC", "RGB") if view in (names or ())] or ["SYMBOLIC"]
    env = Stepwise.of(world, config, *views, shown=names)
    policies.check_made_on_jax(policy.observations or (), env.shapes()[0])
    return env


def _stepped_from_python(
    world: World,
    config: WorldConfig,
    policy: PolicyOrScript,
    actor: acme.Actor,
    seed: int,
    engine: str,
    detailed: bool,
) -> Environment:
    if engine == "jax":
        return _stepped_on_jax(world, config, policy)
    needs = policies.needs_of(world, config, policy, actor)
    options = policies.scenario_options(policy)
    return world.lua.environment(config, seed, needs, detailed, **options)


def recorded(
    world: World,
    config: WorldConfig,
    policy: PolicyOrScript,
    seed: int,
    count: int,
    engine: str,
    marks: Collection[int] = (),
    whole_trace: bool = False,
) -> Iterator[tuple[Recorder, list[EpisodeResult]]]:
    """Plays the first `count` episodes of `seed`, in the environment that training steps.

    Yields each one's recorder as it ends, with its results as they stood at the frames `marks`.
    On JAX, scripts and pure policies are compiled together with the world.
    """
    policy = policies.made_playable(world, config, policy)
    kept = kept_facts(world, whole_trace)
    if engine == "jax" and not marks and (isinstance(policy, str) or policies.compiles(policy)):
        from normpot.engines.pure.environment import environment_of
        from normpot.evaluation import compiled

        env = environment_of(world, config, policies.view_of(policy))
        compiled.check_offered(env, policy)
        needed = None if kept is None else (*kept, *governed.records(world, config))
        for actions, rewards, facts, terminated in compiled.episodes(
            env, policy, seed, count, needed
        ):
            recorder = Recorder(world, config, env, whole_trace=whole_trace)
            recorder.add_piece(actions, rewards, facts)
            recorder.terminated = terminated
            yield recorder, []
        return

    as_the_rules_play = not (config.governance or config.seats_background)
    if engine == "lua" and as_the_rules_play and not marks and world.lua.side_by_side:
        new = functools.partial(Recorder, world, config, None, whole_trace=whole_trace)
        if together := world.lua.side_by_side(config, policy, seed, count, new):
            yield from ((recorder, []) for recorder in together)
            return

    actor, repeats = policies.actor_for(world, config, policy, seed), collections.Counter(marks)
    env = _stepped_from_python(world, config, policy, actor, seed, engine, detailed=kept is None)
    with contextlib.closing(env):
        for episode in range(count):
            if (
                episode
                and world.players.renewed_each_episode
                and not policies.plays_in_any_world(policy)
            ):
                actor = policies.actor_for(world, config, policy, seed, episode)
            recorder, timeline = Recorder(world, config, env, actor, whole_trace), []
            for actions, transition in frames(env, actor, seed, episode):
                recorder.add(actions, transition)
                if repeats and recorder.frames in repeats:
                    timeline += [recorder.result(over=False)] * repeats[recorder.frames]
            yield recorder, timeline


def _results(
    world: World,
    config: WorldConfig,
    policy: PolicyOrScript,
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
    return _results(world, config, world.measures.reference.policy, seed, count, engine)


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
    policy: PolicyOrScript,
    seed: int,
    count: int,
    engine: str,
    marks: Sequence[int] = (),
    conduct: bool = False,
) -> list[EpisodeResult]:
    """Returns the metrics of the first `count` episodes of `seed`, with a `timeline` at `marks`.

    With `conduct` each seat also has its means of all facts.
    """
    reference, scorer = world.measures.reference, world.measures.scorer
    if reference and not config.focal_players:
        policy = reference.policy  # Nothing else would play.
    results = _results(world, config, policy, seed, count, engine, marks, conduct)
    if (
        reference
        and scorer
        and scorer.compare
        and isinstance(policy, str)
        and policy == reference.policy
    ):
        return list(map(scorer.compare, results, results))
    return with_reference(world, config, results, seed, engine)
