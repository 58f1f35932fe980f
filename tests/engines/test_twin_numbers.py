"""A twin's numbers are data: a program that was compiled for one value plays any other."""

import jax
import numpy as np
import pytest

import normpot
from normpot.bench.dilemmas import WORLDS
from normpot.core.registry import get_world
from normpot.evaluation import compiled
from normpot.substrates.stock import twins
from normpot.worlds.dilemmas.jax_scenario import JaxScenario

_FROM_THE_MAP = {"blueprint", "palettes", "layouts", "actions", "original", "images"}


def other_value(config, name):
    if name == "payoffs":
        return 7, 1, 9, 2
    field = next(one for one in config.fields() if one.name == name)
    value = config.value_of(name) if name != "zap_cost" else 0
    if np.ndim(value):
        return [one / 2 + 0.01 for one in value]
    return (
        value + (1 if value < field.high else -1)
        if "int" in str(field.kind)
        else (value + field.high) / 2 - 0.125
    )


@pytest.mark.parametrize("world", WORLDS)
def test_all_that_follows_from_a_number_is_among_the_twins_numbers(world):
    plain, changed = get_world(world).config(), {}
    for name in plain.number_names():
        if not plain.replaced({name: other_value(plain, name)}).why_not_on_jax():
            changed[name] = other_value(plain, name)
        if world == "coins" and changed:  # Its twin takes a second to build.
            changed = {name: other_value(plain, name) for name in plain.number_names()}
            break
    config = plain.replaced(changed)
    assert len(changed) >= 3 and config.fixed_at_compilation == plain.fixed_at_compilation
    ours, theirs = (twins.twin_of(one) for one in (config, plain))
    for name in vars(ours).keys() - _FROM_THE_MAP - {*ours.NUMBERS, "numbers"}:
        np.testing.assert_equal(vars(ours)[name], vars(theirs)[name], name)
    forms = [jax.tree.flatten(JaxScenario.of(one)) for one in (config, plain)]
    assert forms[0][1] == forms[1][1]
    assert [jax.typeof(leaf) for leaf in forms[0][0]] == [jax.typeof(leaf) for leaf in forms[1][0]]


def test_a_parameter_that_gives_a_shape_is_compiled_in():
    plain = get_world(WORLDS[0]).config()
    for change in ({"zap_length": 2}, {"regrowth": [0, 0.1]}, {"zap_removes": False}):
        assert plain.replaced(change).fixed_at_compilation != plain.fixed_at_compilation


def test_one_program_pays_each_apple_and_ends_each_episode_as_its_own_numbers_say():
    def metrics(**numbers):
        return normpot.evaluate(
            WORLDS[0], "greedy", 2, engine="jax", episode_timesteps=60, **numbers
        ).metrics

    plain, programs = metrics(), compiled._play._cache_size()
    assert metrics(apple_reward=2.5)["collective_return"] == 2.5 * plain["collective_return"] > 0
    ending = {"min_frames": 20, "ending_interval": 10, "ending_chance": 1}
    assert (plain["frames"], metrics(**ending)["frames"]) == (60, 29)
    assert compiled._play._cache_size() == programs
