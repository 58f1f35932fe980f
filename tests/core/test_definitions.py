"""A part from a script is known by its own definition: by no more, and by no less."""

import sys
import types

import pytest

import normpot
from normpot.core import plugins, registry

pytestmark = pytest.mark.usefixtures("forget_plugins")

SCRIPT = '''
import dataclasses, enum, functools, re, threading, typing
import jax, jax.numpy as jnp, numpy as np
import normpot, helper, far
from random import choice
from helper import halved

LIMIT = 3
TABLE = {"weights": np.array([1.0, 2.0]), "tags": {"a", "b"}}
ON_DEVICE = jnp.arange(3)
LOCK = threading.Lock()
UNUSED = 1
amount = 7  # The same word as an attribute below.

@dataclasses.dataclass
class Rates:
    base: float = 0.5
    extra = 1

    @functools.cached_property
    def doubled(self):
        return 2 * self.base

class Memory(typing.NamedTuple):
    count: int = 0

RATES = Rates(0.25)
RATES.extra = 2
PATTERN = re.compile("ab+")
Kind = enum.Flag("Kind", "A B C")
KINDS = {Kind.A, Kind.B}

@jax.custom_jvp
def clipped(x):
    return x
clipped.defjvp(lambda xs, ts: (xs[0], 0.75 * ts[0]))

@jax.jit
def scaled(x, by=4):
    return by * x

@functools.cache
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

def maker(offset):
    return lambda x: x + offset

shifted, tripled = maker(5), functools.partial(jnp.multiply, 3)

class Base(normpot.Institution):
    @property
    def floor(self):
        return 6

    @staticmethod
    def ceiling():
        return 9

@normpot.register("mine")
class Mine(Base):
    """It fines."""

    amount: float = 2.0

    def step(self, state, facts, key):
        """Plays a frame."""
        import late
        others = PATTERN, KINDS, clipped, choice, far.FAR
        with LOCK:
            sizes = [scaled(one) + LIMIT for one in TABLE["weights"]]  # A comment.
        more = RATES.doubled, Memory(), fibonacci(7), shifted(1), tripled(1), ON_DEVICE
        return super().step(halved(self.amount), helper.SIZE, later())

def later():
    return 11

def unrelated():
    return 12
'''
FILES = {"helper.py": "SIZE = 1\ndef halved(x):\n    return x / 2\n", "late.py": "DELAY = 1\n"}
FILES["../src/far.py"] = "FAR = 1\n"


@pytest.fixture
def digest(tmp_path, monkeypatch):
    """Runs the script with one edit as a new main module, and returns its part's digest."""
    for name in "notebooks", "src":
        (tmp_path / name).mkdir()
        sys.path.insert(0, str(tmp_path / name))
    monkeypatch.chdir(tmp_path := tmp_path / "notebooks")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run(old="", new="", then=""):
        assert sum(old in text for text in (SCRIPT, *FILES.values())) == 1 or not old
        for name, text in FILES.items():
            (tmp_path / name).write_text(text.replace(old, new))
        for name in "helper", "late", "far":
            sys.modules.pop(name, None)
        monkeypatch.setitem(sys.modules, "__main__", main := types.ModuleType("__main__"))
        exec(SCRIPT.replace(old, new) + then, vars(main))
        registry.refresh()
        return plugins.LOADED["__main__:institution:mine"].digest

    return run


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("amount: float = 2.0", "amount: float = 3.0"),
        ("one) + LIMIT", "one) - LIMIT"),
        ("LIMIT = 3", "LIMIT = 3.0"),
        ("[1.0, 2.0]", "[1.0, 2.5]"),
        ('"b"}', '"c"}'),
        ("arange(3)", "arange(4)"),
        ("Rates(0.25)", "Rates(0.3)"),
        ("2 * self.base", "3 * self.base"),
        ("count: int = 0", "count: int = 1"),
        ("by=4", "by=5"),
        ("n < 2", "n < 3"),
        ("maker(5)", "maker(6)"),
        ("jnp.multiply", "jnp.add"),
        ("return 6", "return 60"),
        ("return 9", "return 90"),
        ("return 11", "return 110"),
        ("x / 2", "x / 3"),
        ("SIZE = 1", "SIZE = 2"),
        ("DELAY = 1", "DELAY = 2"),
        ("def later", "helper.SIZE = 5\ndef later"),
        ("def later", "far.FAR = 5\ndef later"),
        ("def later", "import late; late.DELAY = 5\ndef later"),
        ("RATES.extra = 2", "RATES.extra = 3"),
        ("ab+", "ab*"),
        ("Kind.B}", "Kind.C}"),
        ("0.75 *", "0.5 *"),
    ],
)
def test_an_edit_that_can_change_a_result_is_noticed(digest, old, new):
    assert digest() != digest(old, new)


@pytest.mark.parametrize(
    ("old", "new", "then"),
    [
        ("", "", "print('done')"),
        ("", "", "Mine(amount=4); RATES.doubled; fibonacci(9); scaled(1.0)"),
        ("", "", "normpot.metric('other')(lambda trace: 1)"),
        ("LIMIT = 3", "\n\n# Moved down.\nLIMIT = 3", ""),
        ("# A comment.", "", ""),
        ("It fines.", "It punishes.", ""),
        ('"""Plays a frame."""', "", ""),
        ("", "", "Kind.A | Kind.C; choice([1, 2])"),
        ("UNUSED = 1", "UNUSED = 2", ""),
        ("amount = 7", "amount = 8", ""),
        ("return 12", "return 13", ""),
        ('{"a", "b"}', '{"b", "a"}', ""),
    ],
)
def test_an_unrelated_edit_is_not(digest, old, new, then):
    assert digest() == digest(old, new, then)


def test_compiled_code_does_not_keep_a_value_that_a_later_cell_has_changed(monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", main := types.ModuleType("__main__"))
    cell = """
import normpot
@normpot.register("dole")
class Dole(normpot.Institution):
    def step(self, state, facts, key):
        return state, normpot.Effects(transfer=PAY + 0 * facts["reward"])
def paid():
    config = {"institutions": "dole", "episode_timesteps": 5}
    return normpot.evaluate("coins", "noop", 1, engine="jax", **config).metrics["minted"]
"""
    exec(cell, vars(main))
    for main.PAY in 1, 2:
        assert main.paid() == 2 * 5 * main.PAY
    for main.PAY in 3, 4:
        env = normpot.pettingzoo_env("coins", 0, engine="jax", institutions="dole")
        env.reset()
        assert env.step(dict.fromkeys(env.agents, 0))[1]["player_0"] == main.PAY
