"""Whether trained players are better off than random ones would be in their seats.

A selfish group may well earn less than a random one: that is the dilemma. And under a common reward
one player's part is hard to see. So both are tried: all seats at random, and a single one.
"""

import numpy as np

from normpot.core.config import WorldConfig
from normpot.core.policy import TrainedPolicy
from normpot.core.world import World
from normpot.evaluation import episodes, governed

EPISODES = 6
AS_A_GROUP, IN_ONE_SEAT = "as a group", "in one seat"


def gains(
    world: World, config: WorldConfig, policy: TrainedPolicy, seed: int, engine: str
) -> dict[str, np.ndarray]:
    """Returns, for each of the two trials, a player's gain a frame over random play, by episode.

    It counts what players learn from, shaping too. Only a pure policy can be tried.
    """
    if not policy.compiles:
        return {}
    count, num_actions = len(config.focal_players), governed.num_world_actions(world, config)

    def played(places: range) -> tuple[np.ndarray, np.ndarray]:
        """Returns each episode's returns, [episodes, F], and its frames."""
        mixed, returns, frames = policy.random_in(places, num_actions), [], []
        for recorder, _ in episodes.recorded(world, config, mixed, seed, EPISODES, engine):
            recorder.trace()  # It takes in the last frames.
            returns.append(recorder.shaped_returns)
            frames.append(recorder.frames)
        return np.array(returns), np.array(frames)

    (own, frames), place = played(range(0)), seed % count
    found = {AS_A_GROUP: (own - played(range(count))[0]).mean(axis=1)}
    if count > 1:
        found[IN_ONE_SEAT] = (own - played(range(place, place + 1))[0])[:, place]
    return {trial: gain / frames for trial, gain in found.items()}
