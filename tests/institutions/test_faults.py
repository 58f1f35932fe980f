"""Whatever is wrong with an institution gets one line, before any training."""

import pathlib
import sys
import textwrap

import numpy as np
import pytest

import normpot
from normpot import institutions as library
from normpot.core.registry import get_world
from normpot.evaluation import governed
from normpot.testing import check_institution

pytestmark = pytest.mark.usefixtures("forget_plugins")

WORLD = "commons_harvest__open"
PLUGIN = """\
import random

import jax
import jax.numpy as jnp
import numpy as np

import normpot
from normpot import Effects

calls, total, rng = [], 0, np.random.default_rng()


class Helper:
    def __init__(self):
        self.rng = np.random.default_rng()


kept = dict(numpy=[Helper()], python=random.Random(0))


@normpot.register("mine")
class Mine(normpot.Institution):
    rate: float = 0.5
    window: int = 3

{body}
"""
STEP = "def step(self, state, facts, key):\n    pay = facts['reward']\n    "
FINE = STEP + "return state, Effects(pay)\n"
FAULTS = [
    (STEP + "return state, Effects(facts['cleaned'])", "no fact 'cleaned' here; there are"),
    ("requires = ('cleaned',)\n" + FINE, "needs the fact cleaned"),
    (STEP + "return state, Effects(pay.sum())", r"transfer has shape (), but needs (7,)"),
    (STEP + "return state, Effects(forbid=pay > 0)", "a column for each action"),
    (STEP + "return state, Effects(record={'x': pay[:2]})", "the record x has shape (2,)"),
    (STEP + "return Effects(pay)", "must return its next state and"),
    (STEP + "return pay, Effects(pay)", "other parts than init's"),
    (
        "def init(self, spec, key): return 0\n" + STEP + "return state + 0.5, Effects()",
        "from int32[]",
    ),
    (STEP + "return state, Effects(pay / pay.sum())", "mine gave NaN"),
    (STEP + "return state, Effects(mark=jnp.log(pay))", "mine gave NaN"),
    (FINE + "def observe(self, state): return {'X': jnp.zeros(7) / 0}", "mine gave NaN"),
    (FINE + "def observe(self, state): return {'X': jnp.zeros(2)}", "needs 7 rows"),
    (STEP + "return state, Effects(pay * random.random())", "not pure"),
    (STEP + "return state, Effects(np.random.rand(7))", "not pure"),
    (STEP + "calls.append(1); return state, Effects(pay * len(calls))", "not pure"),
    (STEP + "return state, Effects(jax.pure_callback(abs, pay, pay))", "not pure"),
    *(
        (STEP + f"return state, Effects(pay * ({draw} < 1e-9))", "made once and then frozen")
        for draw in (
            *("np.random.rand()", "random.random()", "rng.random()"),
            *("np.random.default_rng().random()", "random.Random().random()"),
            *("kept['numpy'][0].rng.random()", "kept['python'].random()"),
            "random.SystemRandom().random()",
        )
    ),
    (STEP + "global total; total += pay; return state, Effects(total)", "keep a running total"),
    (STEP + "calls.append(pay); return state, Effects(calls[0])", "keep a running total"),
    (
        "def init(self, spec, key): return jnp.zeros(7)\n"
        + STEP
        + "return state + pay / pay.sum(), Effects(state > 1)",
        "mine has NaN in its state",
    ),
    (STEP + "self.rate = 2", "not pure"),
    ("def init(self, spec, key): return np.random.rand(3)\n" + FINE, "not pure"),
    (STEP + "return state, Effects(pay if self.rate > 0 else -pay)", "jnp.where in place of `if`"),
    ("def init(self, spec, key): return jnp.zeros(self.window)\n" + FINE, "name in STATIC"),
    (STEP + "return state, Effects(np.asarray(pay))", "jax.numpy in place of numpy"),
    (STEP + "return state, Effects(record={'ate': pay})", "ate is taken by a fact"),
    (STEP + "return state, Effects(record={'equality': pay})", "taken by a metric"),
    (STEP + "return state, Effects(record={'fine_offences': pay})", "taken by fine"),
    (FINE + "def observe(self, state): return {'SYMBOLIC': jnp.zeros(7)}", "SYMBOLIC is taken"),
    (FINE + "def settings(self, state): return {'fine.amont': 1}", "did you mean 'fine.amount'"),
    ("actions = ('a', 'a')\n" + FINE, "action a is taken"),
    ("pass", "has no step"),
    ("def step(self, state, facts): pass", "write step(self, state, facts, key)"),
    ("def init(self, spec): pass\n" + FINE, "write init(self, spec, key)"),
    (FINE + "def settings(self, state): pass", "must return a dictionary"),
    (FINE + "def __post_init__(self): vars(self)['half'] = self.rate / 2", "keeps half beside"),
]


def write(body):
    pathlib.Path("mine.py").write_text(PLUGIN.format(body=textwrap.indent(body, "    ")))


@pytest.mark.parametrize(("body", "words"), FAULTS, ids=[words for _, words in FAULTS])
def test_a_fault_is_named_in_its_file(body, words):
    write(body)
    normpot.load_plugin("mine.py")
    with pytest.raises(normpot.PluginError) as raised:
        check_institution(["fine", "mine"], episode_timesteps=5)
    message = str(raised.value)
    assert message.startswith("mine.py:") and words in message and "\n" not in message


@pytest.mark.parametrize(("body", "words"), [FAULTS[0], FAULTS[8]], ids=["fact", "NaN"])
def test_nothing_is_trained_or_written_first(body, words, refusal):
    write(body)
    pathlib.Path("s.toml").write_text(
        f'world = "{WORLD}"\nset.episode_timesteps = 5\n'
        'arms.a = {}\narms.b.institutions = ["mine"]\n'
        'primary = { a = "a", b = "b", metric = "net_return" }'
    )
    assert words in refusal("study", "s.toml", "--plugin=mine.py", "--out=out")
    short = "--set=institutions=mine", "--set=episode_timesteps=5", "--plugin=mine.py"
    assert words in refusal("train", WORLD, "--out=out", *short)
    assert words in refusal("evaluate", WORLD, "--policy=noop", "--engine=lua", *short)
    assert not pathlib.Path("out").exists()


def test_a_static_number_gives_a_shape_and_a_users_rule_is_a_name():
    write("STATIC = ('window',)\ndef init(self, spec, key): return jnp.zeros(self.window)\n" + FINE)
    with open("mine.py", "a") as file:
        file.write("@normpot.rule('turning')\ndef turning(facts): return facts['action'] == 5\n")
        file.write("@normpot.rule('anybody')\ndef anybody(facts): return facts['ate'].any()\n")
    normpot.load_plugin("mine.py")
    config = {"episode_timesteps": 30, "institutions": ["mine", "fine"], "fine.rule": "turning"}
    facts = normpot.trace(WORLD, "random", engine="jax", **config)
    assert facts["fine_offences"].any() and (facts["fine_offences"] == (facts["action"] == 5)).all()
    with pytest.raises(normpot.PluginError, match=r"mine.py:\d+: the rule anybody has shape \(\)"):
        check_institution(library.Fine(rule="anybody"))


@pytest.mark.parametrize(
    ("world", "settings", "words"),
    [
        (WORLD, ["institutions=fines"], "did you mean 'fine'"),
        (WORLD, ["institutions=tithe", "tithe.rate=1"], "needs --plugin"),
        (WORLD, ["institution=fine"], "did you mean 'institutions'"),
        (WORLD, ["fine.amount=2"], "fine is not among the institutions"),
        (WORLD, ["institutions=fine", "fine.amont=2"], "did you mean 'fine.amount'"),
        (WORLD, ["institutions=fine", "fine.amount=-1"], "fine: amount must be"),
        (WORLD, ["institutions=fine", "fine.amount=nan"], "fine: amount must be"),
        (WORLD, ["institutions=fine", "fine.rule=scarce"], "did you mean 'scarce_apple'"),
        (WORLD, ["institutions=fine", "fine.rule=apples"], "a row for each player"),
        (WORLD, ["institutions=fine", "fine.drawn=true"], "drawn needs several rules"),
        (WORLD, ["institutions=vote"], "fine is not among the institutions"),
        (WORLD, ["institutions=vote,fine", "vote.options=-1,2"], "fine: amount must be"),
        (WORLD, ["institutions=subsidy"], "needs the fact cleaned"),
        (
            "coins",
            ["institutions=fine", "fine.rule=last_apple"],
            "needs the fact ate, which this world lacks; set fine.rule",
        ),
        (WORLD, ["institutions=fine", "fine.first_rule=1"], "first_rule must be from 0 to 0"),
        (WORLD, ["institutions=tax", "tax.seats=7"], "tax: seats has 7, but the seats are 0 to 6"),
        (WORLD, ["institutions=tax", "tax.seats=-1"], "each of seats must be a whole number"),
        (WORLD, ["institutions=tax", "tax.seats=[]"], "tax: seats is empty"),
        (WORLD, ["institutions=tax", "tax.seats=0", "tax.roles=default"], "and not both"),
        (WORLD, ["institutions=fine", "fine.seats=0", "fine.shared=true"], "nobody to share"),
        ("daycare", ["institutions=tax", "tax.roles=parents"], "did you mean 'parent'"),
        ("grid_trust", ["institutions=tax", "tax.roles=elite"], "has no roles; give seats"),
    ],
)
def test_a_mistake_in_the_settings_is_named(world, settings, words, refusal):
    assert words in refusal(
        "evaluate", world, "--policy=noop", *(f"--set={one}" for one in settings)
    )


def test_a_learner_that_would_not_notice_is_refused(refusal):
    assert "would not feel" in refusal("train", "survival", "--set=institutions=tax")
    assert "cannot see" in refusal("train", "grid_trust", "--set=institutions=inequity_aversion")


def test_two_classes_of_one_name_are_not_taken_for_one():
    twins = [type("Pay", (normpot.Institution,), {})() for _ in range(2)]
    with pytest.raises(normpot.InputError, match="classes of one name"):
        check_institution(twins)


def test_a_name_of_the_librarys_cannot_be_taken():
    with pytest.raises(normpot.InputError, match="normpot already has an institution called tax"):
        normpot.register("tax")(type("Mine", (normpot.Institution,), {}))


@pytest.mark.parametrize(
    ("config", "idle"),
    [
        ({"institutions": "fine", "fine.most_steps": 2}, "fine.most_steps"),
        ({"institutions": "fine", "fine.shift_interval": 2}, "fine.shift_interval"),
        ({"institutions": "fine", "fine.detection": 0, "fine.witness": True}, "fine.witness"),
        ({"institutions": "fine, vote", "fine.amount": 5}, "fine.amount"),
    ],
)
def test_an_idle_parameter_is_named(config, idle):
    with pytest.warns(normpot.SettingWarning, match=f"{idle} does nothing"):
        normpot.build_jax(WORLD, **config)


@pytest.mark.parametrize(
    "config",
    [
        {"institutions": "fine, vote", "vote.interval": 50},
        {"institutions": library.Fine(rule=["ate", "nothing"], drawn=True, shift_interval=99)},
    ],
)
def test_a_period_that_outlasts_the_episode_is_named(config):
    with pytest.warns(normpot.SettingWarning, match=r"interval is \d+, so it never comes round"):
        normpot.build_jax(WORLD, episode_timesteps=50, **config)


def test_a_period_is_named_if_chance_can_end_an_episode_before_it():
    with pytest.warns(normpot.SettingWarning, match="in an episode of 1,000 frames"):
        normpot.build_jax(WORLD, institutions="fine, vote", **{"vote.interval": 4000})


def test_a_table_from_a_fixed_seed_and_an_import_that_draws_are_pure():
    pathlib.Path("noisy.py").write_text("import os\nos.urandom(4)")
    write(STEP + "return state, Effects(pay * np.array(random.Random(0).sample(range(7), 7)))")
    normpot.load_plugin("mine.py")
    sys.path.insert(0, ".")
    lazy = normpot.JaxPolicy(lambda observation, key: 0 * len(__import__("noisy").__name__))
    facts = normpot.trace(WORLD, lazy, engine="jax", institutions="mine", episode_timesteps=2)
    assert not facts["action"].any() and "noisy" in sys.modules


def test_a_key_or_an_infinity_may_be_kept_in_a_state():
    write("def init(self, spec, key): return key, jnp.inf\n" + FINE)
    normpot.load_plugin("mine.py")
    trace = normpot.trace(WORLD, "greedy", engine="jax", institutions="mine", episode_timesteps=30)
    assert (trace["transfer"] == trace["reward"]).all()


def test_a_rule_a_script_and_a_world_may_not_freeze_a_draw_either():
    pathlib.Path("mine.py").write_text(
        textwrap.dedent("""\
        import jax.numpy as jnp, numpy as np, normpot

        @normpot.rule("audited")
        def audited(facts):
            return facts["ate"] * (np.random.rand() < 0.02) > 0

        class Lottery(normpot.JaxEnvironment):
            num_actions = 2
            def reset(self, key): return jnp.zeros(1)
            def observe(self, state): return {"SYMBOLIC": state}
            def step(self, state, actions):
                return state, normpot.Transition(state + (np.random.rand() < 0.02))

        rules = normpot.Rules(normpot.WorldConfig, normpot.JaxRules(Lottery))
        normpot.register("lottery")(normpot.World("A lottery.", rules))
        """)
    )
    normpot.load_plugin("mine.py")
    dice = normpot.JaxPolicy(lambda observation, key: np.random.randint(7))
    for world, policy, config in [
        (WORLD, "noop", {"institutions": library.Fine(rule="audited")}),
        ("lottery", "noop", {}),
        (WORLD, dice, {}),
    ]:
        with pytest.raises(normpot.InputError, match="made once and then frozen"):
            normpot.evaluate(world, policy, 1, engine="jax", episode_timesteps=2, **config)


def setter(key, value, settable=""):
    """Writes an institution that gives `value`, a formula of `state`, the frames so far."""
    write(
        "def init(self, spec, key): return 0\n"
        "def step(self, state, facts, key): return state + 1, Effects()\n"
        f"def settings(self, state): return {{'{key}': {value}}}\n"
        + f"def settable(self): return {{'{key}': {settable}}}"
        * bool(settable)
    )
    normpot.load_plugin("mine.py")
    return {"institutions": ["fine", "tax", "mine", "time_out"], "episode_timesteps": 11}


@pytest.mark.parametrize(
    ("engine", "key", "value", "settable", "words"),
    [
        ("jax", "tax.rate", "1.8", "", "outside its range, 0 to 1"),
        ("lua", "tax.rate", "state / 9", "", "outside its range, 0 to 1"),
        ("jax", "time_out.frames", "10 - state", "", "outside its range, 1 to 1e"),
        ("jax", "fine.detection", "jnp.nan", "", "outside its range, 0 to 1"),
        ("jax", "fine.amount", "state % 3", "range(self.window - 1)", r"to a value .* \[0, 1\]"),
    ],
)
def test_a_value_that_settings_must_not_give_is_named(engine, key, value, settable, words):
    config = setter(key, value, settable)
    with pytest.raises(normpot.PluginError, match=rf"mine.py:\d+: mine sets {key} {words}"):
        normpot.evaluate(WORLD, "noop", 1, engine=engine, **config)


def test_settings_may_reach_a_bound_with_rounding_and_pass_it_after_the_last_frame():
    config = setter("tax.rate", "state * 0.1000001") | {"institutions": ["tax", "mine"]}
    facts = normpot.trace(WORLD, "greedy", engine="jax", **config)
    pay = facts["reward"]
    shared = np.arange(11)[:, None] / 10 * (pay.mean(axis=1, keepdims=True) - pay)
    assert shared.any() and facts["transfer"] == pytest.approx(shared, abs=1e-5)


def test_a_value_out_of_range_stops_training_and_never_takes_effect(refusal):
    config = setter("tax.rate", "1.8") | {"institutions": "tax,mine"}
    short = [f"--set={key}={value}" for key, value in config.items()]
    assert "mine sets tax.rate outside" in refusal("train", WORLD, "--out=out", *short)
    assert not pathlib.Path("out").exists()
    # Compiled training can raise nothing, so there the value is held at its bound.
    chain = governed.chain_of(WORLD, get_world(WORLD).config.of(config))
    assert chain.in_force(chain.start(0, 0).states)[0].rate == 1
