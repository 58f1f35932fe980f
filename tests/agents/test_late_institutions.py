"""Training meets what evaluation will meet, and learns from an institution that acts late."""

import contextlib

import jax.numpy as jnp
import numpy as np
import pytest
from dilemmas import COINS, COMMONS
from hypothesis import given
from hypothesis import strategies as st

import normpot
from normpot.agents.config import PPOConfig
from normpot.studies.design.settings import Cell
from normpot.training import restarts


class Curfew(normpot.Institution):
    """From frame `start` on it is posted, as `sign`, and fines each step."""

    amount: float = 2.0
    start: int = 600
    sign: float = 1.0

    def init(self, spec, key):
        return jnp.zeros((spec.num_players, 1))

    def step(self, state, facts, key):
        on = facts["frame"] >= self.start
        moved = on & (facts["action"] >= 1) & (facts["action"] <= 4)
        effects = normpot.Effects(transfer=-self.amount * moved, record={"breaches": moved})
        return jnp.full_like(state, on * self.sign), effects

    def observe(self, state):
        return {"CURFEW": state}


@pytest.mark.parametrize(
    ("world", "one_in"), [(COMMONS, 8), ("clean_up", 8), ("gift_refinements", 2), ("daycare", 2)]
)
def test_by_default_some_of_every_learners_worlds_play_whole_episodes(world, one_in):
    record = normpot.WORLDS.get(world) or normpot.core.registry.get_world(world)
    for agent in record.agents:
        settings = Cell.of("", record, {"agent": agent}).experiment.learner
        lengths = np.asarray(restarts.lengths(settings, 5000, 100, 0.0))
        assert one_in * (lengths == 5000).sum() >= settings.num_worlds > (lengths == 5000).sum()


@given(st.integers(1, 40), st.floats(0, 1), st.floats(0, 1), st.integers(1, 30))
@pytest.mark.long
def test_neither_early_restart_reaches_the_worlds_with_whole_episodes(
    worlds, share, progress, size
):
    settings = PPOConfig(
        num_worlds=worlds, first_episode_frames=10, restart_after=1, whole_episode_share=share
    )
    is_whole = np.arange(worlds) >= worlds - np.ceil(share * worlds)
    lengths = np.broadcast_to(restarts.lengths(settings, 900, size, progress), worlds)
    left, _ = restarts.after_rollout(
        settings, np.full(worlds, 7), np.zeros(worlds), np.zeros((2, worlds), bool)
    )
    assert (lengths[is_whole] == 900).all() and np.array_equal(left, 7 * is_whole)


def test_the_first_episodes_of_each_half_end_at_different_times():
    settings = PPOConfig(num_worlds=8, restart_after=1, whole_episode_share=0.5)
    assert restarts.first_lengths(settings, 400, 50).tolist() == [100, 200, 300, 400] * 2


@pytest.mark.parametrize("engine", ["jax", "lua"])
def test_an_episode_in_which_only_an_institution_pays_is_played_to_its_end(engine):
    settings = {"num_worlds": 2, "rollout_length": 20, "hidden_size": 2, "coin_growth": 0}
    settings |= {"episode_timesteps": 100, "restart_after": 30, "institutions": [Curfew(start=0)]}
    with contextlib.closing(normpot.make_learner(COINS, engine=engine, **settings)) as made:
        left = []
        for _ in range(5):
            made.step()
            own = made._frames_left if engine == "lua" else made.states.worlds.frames_left[0]
            left.append(own.tolist())
    assert left == [[80, 80], [0, 60], [80, 40], [0, 20], [80, 0]]


@pytest.mark.long
@pytest.mark.parametrize(
    ("start", "sign", "steps"), [(600, 1, 50_000), (600, 100, 50_000), (900, 1, 400_000)]
)
def test_a_late_curfew_is_learnt_with_the_defaults_whatever_its_sign(start, sign, steps):
    def breaches(amount):
        config = {"episode_timesteps": 1000, "coin_growth": 0.01}
        config["institutions"] = [Curfew(amount=amount, start=start, sign=sign)]
        trained = [normpot.train(COINS, steps=steps, seed=seed, **config) for seed in range(2)]
        return sum(normpot.evaluate(COINS, one, 6, 0, "jax").metrics["breaches"] for one in trained)

    assert breaches(2) < 0.9 * breaches(0)
