"""PPO's defaults in the stock substrates that have a twin. `docs/dilemmas.md` has the method."""

from typing import Any

import numpy as np

from normpot.agents import algorithm_agents
from normpot.core.agents import Agent

_SHARED = {
    "num_worlds": 64,
    "rollout_length": 25,
    "hidden_size": 32,
    "discount": 0.99,
    "entropy_cost": 0.01,
    "barrier_cost": 0.0,
}
_TUNED = {
    "commons_harvest__open": {"learning_rate": 1.5e-3, "gae_lambda": 0.95},
    "commons_harvest__closed": {"learning_rate": 4e-3, "gae_lambda": 0.95},
    "commons_harvest__partnership": {"learning_rate": 4e-3, "gae_lambda": 0.95},
    "clean_up": {"learning_rate": 4e-3, "gae_lambda": 0.8},
    "coins": {"learning_rate": 4e-3, "gae_lambda": 0.8},
}


def agents(substrate: str) -> dict[str, Agent]:
    return {
        name: agent._replace(
            defaults={**_SHARED, **_TUNED[substrate], **agent.defaults},
            defaults_on_lua={"num_worlds": 8},  # Each is a level of some 70 MB.
            steps=200_000 if agent.pixels else 1_000_000,
            seconds_per_step=agent.seconds_per_step / 2,
        )
        for name, agent in algorithm_agents.AGENTS.items()
    }


def input_scale() -> dict[str, Any]:
    """Factors for a learner's inputs. Of a view's 121 cells, the nearest decide the next step."""
    steps = np.abs(np.arange(11) - 9)[:, None] + np.abs(np.arange(11) - 5)
    cells = np.where(steps <= 1, 6, np.where(steps <= 3, 3, 1))[..., None]
    return {"SYMBOLIC": cells, "RGB": cells / 2, "MARKS": cells[..., 0]}
