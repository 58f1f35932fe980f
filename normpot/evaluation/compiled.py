"""Plays episodes on JAX, with the world and its players compiled as one program.

It plays any number of runs at once. Each run has a few lanes, and each lane plays one of the run's
episodes at a time, in stretches of frames. After a stretch only its sums leave the device, with the
facts that a metric must see frame by frame, and a lane whose episode has ended takes the next.

Shapes: R runs, L lanes, T frames of a stretch.
"""

import collections
import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from normpot.agents.acting import each, episode_key
from normpot.core.environment import Array, Environment, State
from normpot.core.policy import Policy, PolicyState
from normpot.evaluation import batches
from normpot.evaluation.digests import Digest, Piece

_STRETCH = 100  # Frames. Melting Pot's episodes end by chance at multiples of it.
# The most that the facts which are kept frame by frame may take: for one run, and for all.
_MOST_BYTES_OF_A_RUN, _MOST_BYTES = 2**27, 2**30


def num_lanes(episodes: int) -> int:
    """Returns a run's lanes. The usual numbers of episodes get the same, and so compile once."""
    return 8 if episodes < 64 else 32


class Episode(NamedTuple):
    """An episode that has ended."""

    run: int  # The place of its run.
    number: int
    piece: Piece  # All its frames.
    terminated: bool  # The rules ended it.


class _Runs(NamedTuple):
    """Every array has a leading axis of R."""

    envs: Environment
    policies: Policy
    seeds: Array


class _Stretch(NamedTuple):
    piece: Piece
    frames: Array  # Those that were within the episode.
    is_over: Array
    terminated: Array


_Lane = tuple[State, PolicyState]


def _start_lane(env: Environment, policy: Policy, seed: Array, episode: Array) -> _Lane:
    return env.start(seed, episode), policy.init(env.spec.num_focal)


def _play_lane(
    digest: Digest,
    stretch: int,
    env: Environment,
    policy: Policy,
    seed: Array,
    episode: Array,
    first: Array,
    lane: _Lane,
) -> tuple[_Lane, _Stretch]:
    """Plays a `stretch` of an episode, from its frame `first` on."""

    def one_frame(lane: _Lane, key: jax.Array) -> tuple[_Lane, Any]:
        state, memory = lane
        actions, memory = policy.act(memory, env.observe(state), key)
        state, step = env.step(state, actions)
        memory = policy.remember(memory, step.reward.astype(jnp.float32))
        all_out = jnp.all(jnp.asarray(step.terminated)) & ~jnp.asarray(step.others_play_on)
        is_last = all_out | jnp.asarray(step.truncated, bool)
        return (state, memory), (actions, step.reward, dict(step.facts), all_out, is_last)

    frames = first + jnp.arange(stretch)
    keys = jax.vmap(functools.partial(jax.random.fold_in, episode_key(seed, episode)))(frames)
    lane, (actions, rewards, facts, all_out, is_last) = jax.lax.scan(one_frame, lane, keys)
    is_last |= frames + 1 >= env.episode_length
    count = jnp.where(is_last.any(), is_last.argmax() + 1, stretch)
    piece = digest.on_device(actions, rewards, facts, frames + 1, count, env.num_actions)
    return lane, _Stretch(piece, count, is_last.any(), all_out[count - 1])


def _over_lanes(function: Any, runs: _Runs, *by_lane: Any) -> Any:
    """Calls a function of one run's parts and one lane's arguments, for all runs and lanes."""
    axes = (None,) * len(runs) + (0,) * len(by_lane)
    return each(jax.vmap(function, axes), len(runs.seeds))(*runs, *by_lane)


@jax.jit
def _start(runs: _Runs, episodes: Array) -> Any:
    return _over_lanes(_start_lane, runs, episodes)


@jax.jit
def _replace(chosen: Array, new: _Lane, old: _Lane) -> Any:
    return jax.tree.map(
        jax.vmap(jax.vmap(jnp.where)), jax.tree.map(lambda _: chosen, old), new, old
    )


@jax.jit(static_argnums=(0, 1))
def _play(
    digest: Digest, stretch: int, runs: _Runs, episodes: Array, first: Array, lanes: _Lane
) -> Any:
    return _over_lanes(functools.partial(_play_lane, digest, stretch), runs, episodes, first, lanes)


class _Player:
    """Plays the episodes of some runs, whose environments and policies stack."""

    def __init__(self, runs: _Runs, digest: Digest, length: int, lanes: int) -> None:
        self._runs, self._digest, self._shape = runs, digest, (len(runs.seeds), lanes)
        self._stretches = -(-length // _STRETCH)
        self._stretch = -(-length // self._stretches)

    def bytes_of_an_episode(self) -> int:
        """Returns the most that one episode's kept facts can take. Its tracing is cached."""
        numbers, first = np.zeros(self._shape, np.uint32), np.zeros(self._shape, np.int32)
        lanes = _start.eval_shape(self._runs, numbers)
        shapes = _play.eval_shape(self._digest, self._stretch, self._runs, numbers, first, lanes)
        size = sum(one.size * one.dtype.itemsize for one in shapes[1].piece.kept.values())
        return int(self._stretches * size // math.prod(self._shape))

    def episodes(self, counts: np.ndarray) -> Iterator[Episode]:
        """Yields the first `counts` episodes of each run, as they end."""
        numbers = np.broadcast_to(np.arange(self._shape[1], dtype=np.uint32), self._shape).copy()
        first, following = np.zeros(self._shape, np.int32), np.full(len(counts), self._shape[1])
        lanes, sums = _start(self._runs, numbers.copy()), dict[str, np.ndarray]()
        recent: collections.deque[dict[str, np.ndarray]] = collections.deque(maxlen=self._stretches)
        while (is_wanted := numbers < counts[:, None]).any():
            arguments = self._runs, numbers.copy(), first.copy(), lanes
            lanes, played = _play(self._digest, self._stretch, *arguments)
            piece, frames, is_over, terminated = jax.device_get(played)
            sums = {name: sums.get(name, 0.0) + own for name, own in piece.sums.items()}
            recent.append(piece.kept)
            first += frames * is_wanted
            for run, lane in zip(*np.nonzero(has_ended := is_over & is_wanted), strict=True):
                own = list(recent)[len(recent) - 1 - (first[run, lane] - 1) // self._stretch :]
                kept = {
                    name: np.concatenate([one[name][run, lane] for one in own])[: first[run, lane]]
                    for name in piece.kept
                }
                whole = Piece({name: one[run, lane].copy() for name, one in sums.items()}, kept)
                yield Episode(int(run), int(numbers[run, lane]), whole, terminated[run, lane])
                numbers[run, lane], following[run] = following[run], following[run] + 1
            first[has_ended] = 0
            for totals in sums.values():
                totals[has_ended] = 0
            if (has_ended & (numbers < counts[:, None])).any():
                lanes = _replace(has_ended, _start(self._runs, numbers.copy()), lanes)
            while len(recent) > first.max() // self._stretch:
                recent.popleft()


def episodes(
    envs: Sequence[Environment],
    policies: Sequence[Policy],
    seeds: Sequence[int],
    counts: Sequence[int],
    digest: Digest,
) -> Iterator[Episode]:
    """Plays the first episodes of several runs at once.

    Args:
      envs: each run's environment, from `batches.environments`.
      policies: each run's policy, from `batches.policies`. They must compile.
      seeds: each run's seed, which chooses its episodes and its policy's draws.
      counts: each run's number of episodes, which may be 0.
      digest: says what is wanted of an episode.

    Yields:
      Each episode as it ends, and so not in the order of their numbers.
    """
    length = int(envs[0].episode_length)

    def player(places: Sequence[int], lanes: int) -> _Player:
        each_run = [_Runs(envs[k], policies[k], np.uint32(seeds[k])) for k in places]
        return _Player(batches.stacked(each_run), digest, length, lanes)

    most_lanes = num_lanes(max(counts))
    everybody = player(range(len(envs)), most_lanes)
    size = max(everybody.bytes_of_an_episode(), 1)
    lanes = int(np.clip(_MOST_BYTES_OF_A_RUN // size, 1, most_lanes))
    groups = min(-(-len(envs) * lanes * size // _MOST_BYTES), len(envs))
    if (lanes, groups) == (most_lanes, 1):
        yield from everybody.episodes(np.array(counts))
        return
    # The groups have one size, so that they share a program. The last is filled up with idle runs.
    width = -(-len(envs) // groups)
    for start in range(0, len(envs), width):
        places = np.arange(start, start + width)
        own = np.pad(counts, (0, width))[places]
        for episode in player(places.clip(max=len(envs) - 1).tolist(), lanes).episodes(own):
            yield episode._replace(run=start + episode.run)
