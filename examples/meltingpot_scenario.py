"""Seats normpot's residents in Melting Pot's own `Scenario`, around one idle focal player."""

import normpot

WORLD = "normative_harvest"
resident = normpot.load_policy(WORLD, "resident")  # Or a checkpoint's path.
substrate = normpot.build(WORLD, seed=0, observations=["RGB", *resident.observations])

# After normpot has loaded Melting Pot, this import does without TensorFlow.
from meltingpot.utils.scenarios import scenario  # noqa: E402

with scenario.build_scenario(
    substrate=substrate,
    bots={"resident": resident},
    bots_by_role={"default": ["resident"]},
    roles=["default"] * 16,
    is_focal=[True] + [False] * 15,
    permitted_observations=["RGB"],
) as env:
    env.reset()
    print("The idle player earned", sum(env.step([0]).reward[0] for _ in range(100)))
