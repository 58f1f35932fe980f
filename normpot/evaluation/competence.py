"""Whether trained players are better off than random ones would be in their seats.

A selfish group may well earn less than a random one: that is the dilemma. And under a common reward
one player's part is hard to see. So both are tried: all seats at random, and a single one.
"""

from collections.abc import Sequence

import numpy as np

from normpot.core.policy import TrainedPolicy
from normpot.core.world import World
from normpot.evaluation import episodes, governed
from normpot.evaluation.episodes import Request
from normpot.evaluation.recorder import Recorder

EPISODES = 6
AS_A_GROUP, IN_ONE_SEAT = "as a group", "in one seat"
_Returns = tuple[np.ndarray, int]  # An episode's shaped returns [F], and its frames.


def _returns(recorder: Recorder) -> _Returns:
    return recorder.shaped_returns, recorder.frames


def gains(world: World, requests: Sequence[Request], engine: str) -> list[dict[str, np.ndarray]]:
    """Returns how much more a player gets in a frame than it would by playing at random.

    It counts what players learn from, shaping too. Only a pure policy can be tried.

    Args:
      world: the world's record.
      requests: the trained policies of a batch of runs. Their numbers of episodes are ignored.
      engine: where they play.

    Returns:
      For each run, the gain in each episode by the trial's name. It is empty if that run failed.
    """
    if not requests[0].policy.compiles:
        return [{} for _ in requests]
    count = len(requests[0].config.focal_players)
    num_actions = governed.num_world_actions(world, requests[0].config)

    def played(places: Sequence[range]) -> list[list[_Returns] | Exception]:
        mixed = []
        for (config, policy, seed, _), at_random in zip(requests, places, strict=True):
            assert isinstance(policy, TrainedPolicy)
            mixed.append(Request(config, policy.random_in(at_random, num_actions), seed, EPISODES))
        return episodes.summarised(world, mixed, engine, _returns)

    trials = {AS_A_GROUP: [range(count) for _ in requests]}
    if count > 1:
        trials[IN_ONE_SEAT] = [range(one.seed % count, one.seed % count + 1) for one in requests]
    trained = played([range(0) for _ in requests])
    found: list[dict[str, np.ndarray]] = [{} for _ in requests]
    for trial, places in trials.items():
        for own, other, seats, entry in zip(trained, played(places), places, found, strict=True):
            if not (isinstance(own, Exception) or isinstance(other, Exception)):
                entry[trial] = np.array(
                    [
                        (ours - theirs)[seats].mean() / frames
                        for (ours, frames), (theirs, _) in zip(own, other, strict=True)
                    ]
                )
    return found
