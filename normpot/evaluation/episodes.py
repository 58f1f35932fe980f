"""The loop that plays a policy's episodes in any world, on either engine."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import functools
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from etils import epy

from normpot.core import plugins
from normpot.core.config import WorldConfig
from normpot.core.environment import Array, Environment, Transition
from normpot.core.experiment import Experiment
from normpot.core.policy import Actor, Policy
from normpot.core.registry import get_world, revision
from normpot.core.tallies import EpisodeResult
from normpot.core.world import World
from normpot.evaluation import governed, policies, reuse
from normpot.evaluation.digests import WRONG_ACTIONS, Digest, Piece
from normpot.evaluation.environments import make_env
from normpot.evaluation.recorder import Recorder

with epy.lazy_imports():
    from normpot.engines.pure import stepwise
    from normpot.evaluation import batches, compiled, external_policies, live_episode

MAX_EPISODES = 100_000
_T = TypeVar("_T")


class Request(NamedTuple):
    """A policy that is to play a seed's first episodes under some parameters."""

    config: WorldConfig
    policy: Policy
    seed: int
    episodes: int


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


def _recorded_together(
    world: World, requests: Sequence[Request], whole_trace: bool
) -> Iterator[tuple[int, int, Recorder | Exception]]:
    """Plays the requests' episodes on JAX as one program.

    Yields:
      For each episode as it ends: its request's place, its number, and its recorder or its fault.
    """
    configs, each, seeds, counts = zip(*requests, strict=True)
    envs = batches.environments(world.name, configs, each[0].observations)
    digest = Digest.of(world, configs, whole_trace)
    added = [governed.added_facts(world, one) for one in configs] if digest.kept is None else []
    for place, number, piece, terminated in compiled.episodes(
        envs, batches.policies(each), seeds, counts, digest
    ):
        foreign = set().union(*added) - added[place] if added else set()
        recorder = Recorder(world, configs[place], envs[place], whole_trace=whole_trace)
        recorder.terminated = terminated
        try:
            if piece.sums[WRONG_ACTIONS]:
                message = f"actions must be whole numbers from 0 to {envs[place].num_actions - 1}"
                raise plugins.fault(each[place].code, message)
            recorder.add_piece(
                Piece(piece.sums, {k: v for k, v in piece.kept.items() if k not in foreign})
            )
        except Exception as error:
            yield place, number, error
        else:
            yield place, number, recorder


def _recorded_in_order(world: World, request: Request, whole_trace: bool) -> Iterator[Recorder]:
    ended: dict[int, Recorder] = {}
    following = 0
    for _, number, recorder in _recorded_together(world, [request], whole_trace):
        if isinstance(recorder, Exception):
            raise recorder
        ended[number] = recorder
        while following in ended:
            yield ended.pop(following)
            following += 1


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
    if engine == "jax" and policy.compiles and not marks:
        request = Request(config, policy, seed, count)
        yield from ((recorder, []) for recorder in _recorded_in_order(world, request, whole_trace))
        return

    actor, repeats = policies.actor_for(world, config, policy, seed), collections.Counter(marks)
    lent: contextlib.AbstractContextManager[Environment]
    if engine == "jax":
        lent = contextlib.closing(_stepped_on_jax(world, config, policy))
    else:
        needs = policies.needs_of(world, config, policy, actor)
        all_facts = whole_trace or bool(world.trace_metrics)
        lent = reuse.lua_environment(world, config, needs, seed, all_facts, policy.scenario_options)
    with lent as env:
        for episode in range(count):
            if episode and world.players.renewed_each_episode and world.players.actor:
                actor = world.players.actor(config, policy, seed, episode) or actor
            recorder, timeline = Recorder(world, config, env, actor, whole_trace), []
            for actions, transition in frames(env, actor, seed, episode):
                recorder.add(actions, transition)
                if repeats and recorder.frames in repeats:
                    timeline += [recorder.result(over=False)] * repeats[recorder.frames]
            yield recorder, timeline


def summarised(
    world: World, requests: Sequence[Request], engine: str, summary: Callable[[Recorder], _T]
) -> list[list[_T] | Exception]:
    """Plays the episodes of several runs, and returns the `summary` of each episode.

    Args:
      world: their world's record.
      requests: one, or those of a batch of runs that train together on JAX, which also play as one.
      engine: "jax" or "lua".
      summary: takes the recorder of an episode that has ended.

    Returns:
      For each request its episodes' summaries in order, or the error that concerns it alone.
    """
    if len(requests) == 1:
        try:
            return [[summary(one) for one, _ in recorded(world, *requests[0], engine)]]
        except Exception as error:
            return [error]
    found: list[dict[int, _T]] = [{} for _ in requests]
    errors: dict[int, Exception] = {}
    for place, number, recorder in _recorded_together(world, requests, whole_trace=False):
        try:
            if isinstance(recorder, Exception):
                raise recorder
            found[place][number] = summary(recorder)
        except Exception as error:
            errors.setdefault(place, error)
    return [errors.get(k) or [own[n] for n in sorted(own)] for k, own in enumerate(found)]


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
    name: str, requests: tuple[tuple[WorldConfig, int, int], ...], engine: str, revision: int
) -> list[list[EpisodeResult]]:
    """Returns the reference's episodes for each config, seed and count, as the registry now is."""
    world = dataclasses.replace(get_world(name), trace_metrics=())
    assert world.measures.reference
    script = functools.partial(policies.script, name, name=world.measures.reference.policy)
    scripted = [Request(config, script(config), seed, count) for config, seed, count in requests]
    found = summarised(world, scripted, engine, Recorder.result)
    for error in (one for one in found if isinstance(one, Exception)):
        raise error
    return [one for one in found if not isinstance(one, Exception)]


def _with_references(
    world: World,
    requests: Sequence[tuple[WorldConfig, int, int]],
    results: Sequence[Sequence[EpisodeResult]],
    engine: str,
) -> list[list[EpisodeResult]]:
    scorer = world.measures.scorer
    if not (world.measures.reference and scorer and scorer.compare):
        return list(map(list, results))
    plain = functools.cache(scorer.reference_config or (lambda config: config))
    theirs = _of_reference(
        world.name, tuple((plain(one), *rest) for one, *rest in requests), engine, revision()
    )
    return [list(map(scorer.compare, *pair)) for pair in zip(results, theirs, strict=True)]


def with_reference(
    world: World, config: WorldConfig, results: Sequence[EpisodeResult], seed: int, engine: str
) -> list[EpisodeResult]:
    """Adds the gaps to the same episodes as played by the world's reference, if it has one."""
    return _with_references(world, [(config, seed, len(results))], [results], engine)[0]


def measured_together(
    world: World, requests: Sequence[Request], engine: str
) -> list[list[EpisodeResult] | Exception]:
    """Returns what `measured` does for each trained policy of a batch, or else its own error."""
    found = summarised(world, requests, engine, Recorder.result)
    if all(isinstance(one, Exception) for one in found):
        return found
    results = [[] if isinstance(one, Exception) else one for one in found]
    wanted = [(one.config, one.seed, one.episodes) for one in requests]
    try:
        compared = _with_references(world, wanted, results, engine)
    except Exception as error:
        return [error for _ in requests]
    return [
        one if isinstance(one, Exception) else new for one, new in zip(found, compared, strict=True)
    ]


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
