"""`compare-engines` notices a wrong reset or draw, and takes no rounding for a difference."""

import json

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from normpot.engines.parity import harness
from normpot.engines.parity.agreement import EngineComparison
from normpot.substrates.normative_harvest import lua_state, prefabs
from normpot.substrates.normative_harvest.config import HarvestConfig
from normpot.substrates.normative_harvest.twin import dynamics
from normpot.substrates.normative_harvest.twin.state import Outcome
from normpot.worlds.normative_harvest.jax_scenario import JaxScenario
from normpot.worlds.normative_harvest.parity import comparison, resets, sampling

TINY = {"ascii_map": "P1P\nPPW", "num_players": 3, "altar_coords": (1, 0), "episode_timesteps": 60}
CHANGING = HarvestConfig(**comparison.PLAYS["resident"][1])


@pytest.fixture
def mutate(monkeypatch):
    """Replaces fields of what a function of `dynamics` returns, each with a function of it."""

    def forget():
        for compiled in (sampling._sample_jax, resets._check_resets):
            compiled.clear_cache()

    def replace(name, **changes):
        right = getattr(dynamics, name)

        def wrong(*args):
            found = right(*args)
            return found._replace(**{field: change(found) for field, change in changes.items()})

        monkeypatch.setattr(dynamics, name, wrong)
        forget()

    yield replace
    forget()


def unlikely_draws():
    return EngineComparison("", 0, {}, {}, {}, sampling.compare_draws(CHANGING, seed=0)).unlikely


def red_opening(state):
    return (state.posted - state.permitted) % 3 + 1


WRONG_DRAWS = {
    "first turn": ("draw_frame", {"turn": lambda draws: 0 * draws.turn}),
    "next rule": ("draw_frame", {"rule": lambda draws: draws.rule.at[0].set(0)}),
    # The truth is told 79 times in 100, not 70.
    "truthfulness": (
        "draw_frame",
        {"rule": lambda draws: draws.rule.at[1].add(-draws.rule[1] // 9)},
    ),
    "false signal": ("draw_frame", {"rule": lambda draws: draws.rule.at[2].set(0)}),
    # Each of the two is fair on its own.
    "next rule and signal": (
        "draw_frame",
        {"rule": lambda draws: draws.rule.at[2].set(draws.rule[0])},
    ),
    "opening rule": ("initial_state", {"permitted": lambda _: jnp.int32(1), "posted": red_opening}),
    "opening signal": ("initial_state", {"posted": lambda state: state.permitted}),
    "first player's spawn point": ("initial_state", {"cell": lambda state: jnp.sort(state.cell)}),
    "facing": ("initial_state", {"facing": lambda state: state.facing % 3}),
    "order of planting beams": ("initial_state", {"beam_rank": lambda _: jnp.arange(3)}),
}


@pytest.mark.parametrize("draw", WRONG_DRAWS)
def test_a_wrong_draw_is_named_from_the_smallest_sample(mutate, draw):
    function, changes = WRONG_DRAWS[draw]
    mutate(function, **changes)
    assert draw in unlikely_draws()


def test_a_turn_order_that_holds_for_a_whole_episode_is_named(mutate, monkeypatch):
    mutate("draw_frame")
    draws = dynamics.draw_frame
    monkeypatch.setattr(
        dynamics, "draw_frame", lambda arena, stream, at: draws(arena, stream, 0 * at)
    )
    assert {"first turn in two frames", "two changes of rule"} <= set(unlikely_draws())


def test_right_draws_pass():
    assert unlikely_draws() == []


def wrong_at_reset():
    config = HarvestConfig(**TINY)
    level = prefabs.level(config, 0)
    level.start()
    return resets.compare_resets(JaxScenario.of(config), 0, lua_state.snapshot(level))


def test_each_field_of_a_reset_is_checked_apart_from_the_others(mutate):
    assert wrong_at_reset() == {}
    mutate("initial_state", color=lambda state: state.color + 1)
    assert wrong_at_reset() == {"color at reset": resets.RESETS}

    fields = dynamics.State._fields
    changes = {name: lambda state, name=name: getattr(state, name) + 4 for name in fields}
    # Cell 1 holds a berry, and a fixed rule that is red in Lua cannot be green or posted falsely.
    changes |= {"cell": lambda state: state.cell.at[0].set(1), "permitted": lambda _: jnp.int32(2)}
    mutate("initial_state", **changes | {"posted": lambda _: jnp.int32(3)})
    assert wrong_at_reset() == {f"{name} at reset": resets.RESETS for name in fields}


@pytest.mark.long
def test_the_command_says_what_differs(mutate, normpot_cli):
    mutate("draw_frame", turn=lambda draws: 0 * draws.turn)
    mutate("initial_state", color=lambda state: state.color + 1)
    settings = [f"--set={name}={value}" for name, value in TINY.items()]
    words = "compare-engines", "normative_harvest", "--frames=30", *settings
    status, output, _ = normpot_cli(*words)
    found = json.loads(normpot_cli(*words, "--json")[1])
    assert (status, output.splitlines()[-1], found["agree"]) == (1, "The engines DIFFER.", False)
    assert "color at reset" in output
    assert "first turn" in output
    for play in found["plays"]:
        assert set(play) >= {"play", "frames", "differences", "rates", "counts"}
        assert play["differences"] == {"color at reset": resets.RESETS}
        assert "first turn" in play["unlikely"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        # Frequent sanctions, whose parts nearly cancel.
        {"sanction_penalty": 999999.9, "alpha_value": 999999.7, "beta_value": 333333.3}
        | {"c_value": 7777.7, "immunity_cooldown": 0, "startup_grey_grace": 3},
        {"immunity_cooldown": 10**9, "startup_grey_grace": 10**9, "rule_change_interval": 10**9},
        {"immunity_cooldown": 2**24 + 9, "c_value": 1e-42},
    ],
)
def test_large_legal_values_raise_no_alarm(settings):
    found = comparison.compare(TINY | settings, 600, seed=0)
    assert found[0].counts["sanctions"] > 3
    assert [(one.differences, one.unlikely) for one in found] == [({}, [])] * 3


def outcome(number, berries=0, penalty=0.0, alpha=0.0, beta=0.0, c=0.0):
    """One player's frame with three targets, summed in `number`s and stored as float32."""
    parts = {"penalty": number(penalty), "alpha": number(alpha) * number(3)}
    parts |= {"beta": number(beta) * number(3), "c": number(c)}
    reward = number(berries) - parts["penalty"] - parts["beta"] - parts["c"] + parts["alpha"]
    amounts = {name: np.float32([value]) for name, value in (parts | {"reward": reward}).items()}
    return Outcome(None, None, None, eaten=np.array([[0], [berries], [0]]), **amounts)


_amounts_differ = jax.jit(comparison.amounts_differ)


def differing(ours, theirs):
    return {name for name, differs in _amounts_differ(ours, theirs).items() if differs}


@given(st.integers(0, 2), st.lists(st.floats(0, 1e6), min_size=4, max_size=4))
def test_rounding_is_never_a_difference(berries, values):
    ours, theirs = (outcome(number, berries, *values) for number in (np.float32, np.float64))
    assert differing(ours, theirs) == set()


def test_small_differences_are_seen_beside_large_amounts():
    large = {"penalty": 999999.9, "c": 999999.9}
    assert differing(outcome(np.float32, 1, **large), outcome(float, **large)) == {"reward"}
    assert differing(outcome(np.float32, c=2e-6), outcome(float, c=1e-6)) == {"c", "reward"}
    assert differing(outcome(np.float32, c=np.nan), outcome(float)) == {"c", "reward"}


def p_value(lua, jax, repeats=1):
    return harness.compare_samples({"draw": lua}, {"draw": jax}, repeats)["draw"]


def test_p_values_worked_out_by_hand():
    assert p_value("", "aaaaa") == pytest.approx(2 / 2**5)
    assert p_value("a" * 7, "a" * 7) == p_value("a", "aaaa", repeats=4) == 1
    # Three events that are each Lua's once in five, for two tails and two outcomes.
    assert p_value("aaab", "bbbb", repeats=4) == pytest.approx(2 * 2 * 0.2**3)


def test_equal_distributions_fail_no_more_often_than_the_p_value_says():
    rng, chances = np.random.default_rng(0), [0.6, 0.3, 0.09, 0.01]
    found = [
        p_value(*(rng.choice(4, size, p=chances) for size in (30, 210)), repeats=7)
        for _ in range(300)
    ]
    assert 0 < np.mean(np.array(found) < 0.2) <= 0.2


@pytest.mark.long
def test_a_different_rate_of_ripening_is_noticed(mutate):
    mutate("draw_frame", ripening=lambda draws: draws.ripening // 2)
    assert "ripenings" in comparison.compare({}, 900, seed=0)[0].unlikely
