"""A forbidden action is never drawn, from the first frame on, and contracts are built on that."""

import contextlib

import hypothesis
import jax
import jax.numpy as jnp
import numpy as np
import pettingzoo.test
import pytest
from hypothesis import strategies as st

import normpot
from normpot.agents import acting, algorithm, network_algorithm
from normpot.agents.ppo import PPO
from normpot.evaluation import batches
from normpot.training import collection, loop
from normpot.training.experiments import make_experiment
from normpot.training.run import Run

pytestmark = pytest.mark.usefixtures("public_goods")

GAME = "public_goods"
KEEP, GIVE, PROPOSE_NOTHING, PROPOSE_FINE, ACCEPT, REFUSE, WAIT = range(7)
CONTRACT = {
    "institutions": ["contract", "fine"],
    "contract.options": [0, 1],
    "contract.proposer": 1,
    "fine.rule": "kept",
}


class TakeTurns(normpot.Institution):
    """In frame t, only action t + seat is open, modulo the number of actions."""

    def init(self, spec, key):
        return spec, 1

    def first_forbid(self, state):
        spec, frame = state
        due = (frame + jnp.arange(spec.num_players)) % spec.num_actions
        return jnp.arange(spec.num_actions) != due[:, None]

    def step(self, state, facts, key):
        after = state[0], state[1] + 1
        return after, normpot.Effects(forbid=self.first_forbid(after))


def turns(frames, players, actions):
    return (np.arange(1, frames + 1)[:, None] + np.arange(players)) % actions


class Stubborn(normpot.Algorithm):
    """It wants action 0 and nothing else, and counts how often it was made to take each."""

    def init(self, key):
        return {"taken": jnp.zeros(self.spec.num_actions), "surprise": 0.0}, None

    def _logits(self, leading):
        own = jnp.where(jnp.arange(self.spec.num_actions) == 0, 0, -jnp.inf)
        return jnp.broadcast_to(own, (*leading, len(own)))

    def act(self, weights, memory, observation):
        assert set(observation) == set(dict(self.spec.inputs))
        return normpot.Decision(self._logits(memory.action.shape))

    def update(self, weights, state, trajectory, progress, key):
        assert set(trajectory.observation) == set(dict(self.spec.inputs))
        taken = jax.nn.one_hot(trajectory.action, self.spec.num_actions).sum(axis=(0, 1))
        logits = trajectory.masked(self._logits(trajectory.action.shape))
        again = acting.log_probability(logits, trajectory.action)
        return {"taken": taken, "surprise": abs(again).sum()}, state, {}


@pytest.fixture
def stubborn(forget_plugins):
    normpot.register("stubborn")(Stubborn)
    normpot.register("take_turns")(TakeTurns)


@hypothesis.given(st.lists(st.tuples(st.floats(-1e6, 1e6), st.booleans()), min_size=6, max_size=6))
def test_masking_keeps_the_open_actions_in_proportion(pairs):
    logits, is_open = np.float32([one for one, _ in pairs]), np.array([one for _, one in pairs])
    hypothesis.assume(is_open.any())
    masked = algorithm.masked_logits(logits, is_open)
    chances = np.array(jax.nn.softmax(masked))
    assert not chances[~is_open].any()
    np.testing.assert_allclose(chances[is_open], jax.nn.softmax(logits[is_open]), atol=1e-6)
    for uniform in 0, 1 - 2**-24:
        assert is_open[acting.sample(masked, jnp.float32(uniform), masked=True)]


@pytest.mark.parametrize(
    ("agent", "engine"), [("ppo", "jax"), ("pqn", "jax"), ("recurrent_ppo", "jax"), ("ppo", "lua")]
)
def test_a_trained_network_takes_only_open_actions_on_both_engines(agent, engine, stubborn):
    small = {"episode_timesteps": 8, "num_worlds": 4, "institutions": "take_turns"}
    policy = normpot.train("coins", agent, 64, engine=engine, **small)
    # Had it picked a forbidden action, the trace would show action 0.
    trace = normpot.trace("coins", policy, engine=engine)
    np.testing.assert_array_equal(trace["action"], turns(8, 2, 7))
    beside = {"institutions": "take_turns", "episode_timesteps": 8, "num_focal": 1}
    trace = normpot.trace("coins", "noop", engine=engine, background=[policy], **beside)
    np.testing.assert_array_equal(trace["action"][:, 1], turns(8, 2, 7)[:, 1])


@pytest.mark.parametrize("engine", ["jax", "lua"])
def test_a_users_algorithm_draws_and_learns_within_the_mask(engine, stubborn):
    small = {"episode_timesteps": 7, "rollout_length": 7, "num_worlds": 1}
    settings = {"agent": "stubborn", "training_engine": engine, "institutions": "take_turns"}
    run = Run(make_experiment("coins", settings | small), 0)
    with contextlib.closing(loop.make_learner([run])) as learner:
        learner.step()
        learner.step()
        weights = learner.policy().weights
    assert weights["taken"].tolist() == [[2] * 7]  # Each of two players took each action once.
    assert weights["surprise"] == 0


def test_ppo_replays_a_trajectory_with_the_chances_that_it_was_drawn_with():
    learner = loop.make_learner([Run(make_experiment(GAME, CONTRACT), 0)])
    own, env = learner.plan.algorithm, Run(make_experiment(GAME, CONTRACT), 0).environment()
    assert isinstance(own, PPO)
    states = jax.tree.map(lambda leaf: leaf[0], learner.states)
    weights, state = states.train_state
    worlds = states.worlds._replace(frames_left=0 * states.worlds.frames_left)
    _, trajectory, _ = collection.collect(env, own, weights, worlds, 10, jax.random.key(0))
    weights, state, trajectory = jax.tree.map(lambda leaf: leaf[0], (weights, state, trajectory))
    assert set(trajectory.action[0, 1::4].tolist()) == {PROPOSE_NOTHING, PROPOSE_FINE}
    assert set(trajectory.action[1, ::4].tolist()) == {ACCEPT, REFUSE}
    assert set(trajectory.action[2:].ravel().tolist()) == {KEEP, GIVE}
    valued, _ = own.with_estimates(state, trajectory)
    logits = network_algorithm.replayed(own.network, weights, valued).logits
    again = acting.log_probability(logits, trajectory.action)
    np.testing.assert_allclose(again, trajectory.log_probability, atol=1e-6)


def test_each_run_of_a_mixed_batch_has_its_own_mask():
    configs = [make_experiment(GAME, one).config for one in (CONTRACT, {})]
    signed, free = (
        env.observe(env.reset(jax.random.key(0)))["action_mask"]
        for env in batches.environments(GAME, configs, None)
    )
    assert signed[:2].tolist() == [[0, 0, 0, 0, 0, 0, 1], [0, 0, 1, 1, 0, 0, 0]]
    assert free.tolist() == [[1, 1, 0, 0, 0, 0, 0]] * 4


@pytest.mark.parametrize("engine", ["jax", "lua"])
def test_the_adapters_offer_the_mask_as_their_ecosystems_expect(engine):
    config = {"institutions": TakeTurns(), "episode_timesteps": 5, "engine": engine}
    with contextlib.closing(normpot.pettingzoo_env("coins", **config)) as env:
        seen, _ = env.reset()
        assert env.observation_space("player_1").contains(seen["player_1"])
        assert env.action_space("player_1").sample(seen["player_1"]["action_mask"]) == 2
        pettingzoo.test.parallel_api_test(env, 10)
    with normpot.gymnasium_env("coins", observations=["SYMBOLIC"], **config) as env:
        _, info = env.reset()
        assert env.action_space.sample(info["action_mask"]) == 1
        info = env.step(1)[-1]
        assert env.action_space.sample(info["action_mask"]) == 2
        assert env.action_masks().tolist() == [False, False, True, False, False, False, False]


def test_where_nothing_is_forbidden_there_is_no_mask():
    with normpot.gymnasium_env(GAME, institutions="tax") as env:
        seen, info = env.reset()
        assert (list(seen), info, env.action_masks().tolist()) == (["ONE"], {}, [True, True])


def test_a_loaded_actor_finds_the_mask_in_a_scenario():
    config = {"institutions": TakeTurns()}
    actor = normpot.load_actor(normpot.train(GAME, steps=100, **config))
    with normpot.build_scenario(GAME, observations=actor.needs, **config) as env:
        timestep = env.reset()
        actor.observe_first(timestep)
        for due in turns(6, 4, 2).tolist():
            assert actor.select_action(timestep.observation) == due
            actor.observe(due, timestep := env.step(due))


def negotiated(proposal, answers, seed=0, **changes):
    """Returns the masks of the first three frames, and what keeping then earns player 0."""
    env = normpot.build_jax(GAME, **CONTRACT | changes)
    state, timestep = env.reset(jax.random.key(seed))
    masks = []
    for actions in [0, proposal, 0, 0], [answers[0], 0, *answers[1:]], [KEEP] * 4:
        masks.append(timestep.observation["action_mask"].tolist())
        state, timestep = env.step(state, np.array(actions))
    return masks, float(timestep.reward[0])


@pytest.mark.parametrize(
    ("proposal", "answers", "changes", "earned"),
    [
        (PROPOSE_FINE, [ACCEPT] * 3, {}, 0),
        (PROPOSE_FINE, [ACCEPT, REFUSE, ACCEPT], {}, 1),
        (PROPOSE_FINE, [ACCEPT, REFUSE, ACCEPT], {"contract.quorum": 2 / 3}, 0),
        (PROPOSE_FINE, [REFUSE, REFUSE, ACCEPT], {"contract.quorum": 2 / 3}, 1),
        (PROPOSE_FINE, [ACCEPT, ACCEPT, GIVE], {}, 1),
        (PROPOSE_FINE, [ACCEPT, ACCEPT, REFUSE], {"contract.seats": [0, 1, 2]}, 0),
        (PROPOSE_NOTHING, [ACCEPT] * 3, {}, 1),
        (ACCEPT, [ACCEPT] * 3, {}, 1),
    ],
)
def test_a_contract_holds_only_if_enough_players_accept(proposal, answers, changes, earned):
    assert negotiated(proposal, answers, **changes)[1] == earned


def test_a_contract_opens_only_the_actions_of_each_stage():
    (proposing, answering, playing), _ = negotiated(PROPOSE_FINE, [ACCEPT] * 3)
    waits, answers = [0, 0, 0, 0, 0, 0, 1], [0, 0, 0, 0, 1, 1, 0]
    assert proposing == [waits, [0, 0, 1, 1, 0, 0, 0], waits, waits]
    assert answering == [answers, waits, answers, answers]
    assert playing == [[1, 1, 0, 0, 0, 0, 0]] * 4


def test_the_proposer_and_an_imposed_option_are_drawn():
    drawn = {"contract.proposer": None, "contract.imposed": 1}
    found = [negotiated(PROPOSE_NOTHING, [REFUSE] * 3, seed, **drawn) for seed in range(24)]
    assert {np.argmin(np.array(masks[0])[:, WAIT]) for masks, _ in found} == {0, 1, 2, 3}
    assert {earned for _, earned in found} == {0, 1}


def test_a_proposer_without_a_seat_is_refused():
    with pytest.raises(normpot.InputError, match=r"proposer must be one of the seats \[0, 1, 2, 3"):
        normpot.build_jax(GAME, **CONTRACT | {"contract.proposer": 4})


def test_selfish_learners_sign_their_way_out_of_a_public_goods_game():
    """Under the fine all give, which pays 2 a round in place of 1, for 8 of the 10 rounds."""
    in_training = {"fine.shared": True, "contract.imposed": 0.5}
    policy = normpot.train(GAME, steps=400_000, **CONTRACT | in_training)
    metrics = normpot.evaluate(GAME, policy, 20, **{"contract.imposed": 0}).metrics
    assert metrics["contract_signed"] > 0.9 and metrics["peace"] == 1
    assert metrics["collective_return"] > 4 * (2 + 8 * 1.8)


class Signer(Stubborn):
    """It wants a contract's last action above all, and else to give."""

    def init(self, key):
        return jnp.zeros(1), None

    def update(self, weights, state, trajectory, progress, key):
        return weights, state, {}

    def _logits(self, leading):
        own = 50.0 * (jnp.arange(self.spec.num_actions) == WAIT)
        return jnp.broadcast_to(own.at[GIVE].set(25), (*leading, len(own)))


@pytest.mark.parametrize("others", [[], ["time_out"], ["fine", "vote"]])
def test_the_actions_of_a_removed_contract_stay_masked_wherever_its_players_sit(
    others, forget_plugins
):
    normpot.register("signer")(Signer)
    policy = normpot.train(GAME, "signer", 100, **CONTRACT)
    now = {"institutions": others} | {f"{one}.rule": "kept" for one in others[:1]}
    assert normpot.trace(GAME, policy, **now)["gave"].all()
    beside = normpot.trace(GAME, "noop", background=[policy], num_focal=1, **now)
    assert beside["gave"][:, 1:].all()
    continued = normpot.train(GAME, "signer", 100, continue_from=policy, **now)
    assert normpot.trace(GAME, continued)["gave"].all()
    with normpot.build_scenario(GAME, **now) as env:
        actor, timestep = normpot.load_actor(continued), env.reset()
        actor.observe_first(timestep)
        assert actor.select_action(timestep.observation) == [GIVE] * 4


def test_play_without_an_agreement_looks_like_play_without_the_contract():
    env = normpot.build_jax(GAME, **CONTRACT)
    for answer, holds in (REFUSE, 0), (ACCEPT, 1):
        state, timestep = env.reset(jax.random.key(0))
        seen = [timestep.observation["CONTRACT"][0].tolist()]
        for actions in [0, PROPOSE_FINE, 0, 0], [answer] * 4:
            state, timestep = env.step(state, np.array(actions))
            seen.append(timestep.observation["CONTRACT"][0].tolist())
        assert seen == [[0, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, holds]]


def test_two_contracts_need_parties_and_numbers_of_their_own():
    two = CONTRACT | {"institutions": ["contract", "contract", "fine", "tax"]}
    with pytest.raises(normpot.InputError, match=r"contract and contract_2 both set fine\.amount"):
        normpot.build_jax(GAME, **two)
    two |= {"contract_2.sets": "tax.rate", "contract_2.options": [0, 1], "contract.seats": [0, 1]}
    with pytest.raises(normpot.InputError, match="leave a player no action"):
        normpot.build_jax(GAME, **two, **{"contract_2.seats": [1, 2, 3]})
    env = normpot.build_jax(GAME, **two, **{"contract_2.seats": [2, 3]})
    assert not env.reset(jax.random.key(0))[1].observation["action_mask"][:, KEEP].any()
