"""Programs that Python calls in every frame: their packed arrays, and their one kernel."""

import hypothesis
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from normpot.engines.grid import kernels
from normpot.engines.pure import per_frame
from normpot.engines.pure.packing import Packed

TYPES = st.sampled_from([np.bool_, np.uint8, np.int8, np.int16, np.int32, np.uint32, np.float32])
SHAPES = hnp.array_shapes(min_dims=0, max_dims=2, min_side=0, max_side=3)


@hypothesis.settings(max_examples=15)
@hypothesis.given(st.dictionaries(st.sampled_from("abcde"), hnp.arrays(TYPES, SHAPES)))
def test_any_arrays_come_back_as_they_were_through_the_device(tree):
    back = jax.jit(lambda packed: Packed.of(packed.unpacked()))(Packed.on_host(tree)).to_host()
    assert back.keys() == tree.keys()
    for name, array in tree.items():
        np.testing.assert_array_equal(back[name], array, strict=True)


def test_keys_and_pictures_travel_beside_the_words_and_wide_numbers_are_narrowed():
    picture, key = np.full((100, 100, 3), 7, np.uint8), jax.random.key(3)
    packed = Packed.on_host({"key": key, "picture": picture, "reward": np.array([0.1])})
    back = jax.jit(lambda one: Packed.of(one.unpacked()))(packed).to_host()
    assert len(packed.others) == 2 and back["key"] == key and (back["picture"] == 7).all()
    assert back["reward"].tolist() == [np.float32(0.1)] and back["picture"].flags.writeable


@pytest.mark.parametrize(
    ("work", "expected", "is_one_kernel"),
    [
        (lambda x: kernels.add_at(x, jnp.array([1, 1, 3, -1]), 2), [3, 5, 2], True),
        (jnp.sort, [1, 2, 3], False),
        (lambda x: x.at[x % 2].add(1), [4, 3, 2], None),
        (lambda x: x @ jnp.outer(x, x).astype(float), [42, 14, 28], None),
    ],
)
def test_a_frame_is_one_kernel_only_where_xla_can_make_that(work, expected, is_one_kernel):
    def step(parts, state):
        return state, Packed.of(work(state.unpacked()))

    arguments = Packed.on_host(()), Packed.on_host(np.array([3, 1, 2]))
    program = per_frame.compiled(step, *arguments)
    assert program(*arguments)[1].to_host().tolist() == expected
    if is_one_kernel is not None and jax.default_backend() == "cpu":
        assert ("small_call" in program.lower(*arguments).as_text()) == is_one_kernel
