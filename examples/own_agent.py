"""Scores an agent of your own with all of normpot's metrics.

normpot evaluate grid_trust --policy examples/own_agent.py:make
"""

import random

import normpot

STAY, HARVEST = 0, 5


class Patient:
    """Melting Pot's `Policy` interface. It wanders, and rests for eight frames after a harvest."""

    observations = ("SUMMARY",)  # Without this it would be given pictures too, which is slower.

    def __init__(self):
        self._rng = random.Random(0)

    def initial_state(self):
        return 0

    def step(self, timestep, rest):
        if timestep.reward > 0:
            return STAY, 8
        if rest:
            return STAY, rest - 1
        stock_nearby = timestep.observation["SUMMARY"][2]
        return self._rng.randint(1, HARVEST if stock_nearby else HARVEST - 1), 0

    def close(self):
        pass


def make():
    return Patient()


if __name__ == "__main__":
    for name, policy in {"random": "random", "patient": make()}.items():
        metrics = normpot.evaluate("grid_trust", policy, episodes=10).metrics
        print(f"{name}: harvested {metrics['harvest']}, destroyed {metrics['destroyed']}")
