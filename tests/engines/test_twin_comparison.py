"""Each twin equals Melting Pot, and the comparison notices any rule that is broken."""

import contextlib
import dataclasses
import functools
import hashlib
import inspect
import itertools
import textwrap

import jax
import numpy as np
import pytest
from broken_rules import MUTANTS
from dilemmas import (
    BUSY,
    COINS,
    COMMONS,
    MATRIX,
    ONE_SHOT,
    OTHERS,
    ROLES,
    arguments,
    edited,
)

import normpot
from normpot.core.registry import get_world
from normpot.engines.grid import views
from normpot.engines.lab2d import builder
from normpot.engines.parity import harness
from normpot.substrates.coins.twin import CoinsTwin
from normpot.substrates.stock import twins
from normpot.testing import check_twin
from normpot.worlds.dilemmas import plays, probe

EVERY = BUSY | OTHERS
STARTS = 60
RARE = {ROLES: {"tie"}, ONE_SHOT: {"respawns"}}  # In these recordings.


def with_fined_roles(settings):
    for avatar in settings["simulation"]["gameObjects"][:2]:
        arguments(avatar, "Role")["role"] = "putative_cooperator"


def with_a_spiteful_player(settings):
    arguments(settings["simulation"]["gameObjects"][1], "Role")[
        "multiplyRewardOtherForMismatch"
    ] = 2


EDITS = {COMMONS: with_fined_roles, COINS: with_a_spiteful_player}


@functools.cache
def recording(name):
    world = get_world(edited(name, EDITS[name]) if name in EDITS else name)
    config, frames = world.config.of(EVERY[name]), 1500 if name in BUSY else 600
    with contextlib.closing(plays.build(config, 0)) as env:
        chunks = [
            chunk
            for play in ("random", "zap-heavy")
            for chunk in plays.record(env, plays.player(play, config, frames, 0), frames)
        ]
        return config, chunks, plays.record_starts(env, STARTS)


@dataclasses.dataclass(frozen=True)
class Watching(probe.TwinProbe):
    """Reports no difference but in one quantity, so that the rest need not be compiled."""

    name: str

    def check_frame(self, frame):
        found = super().check_frame(frame)
        return found._replace(differs={k: v for k, v in found.differs.items() if k == self.name})


def findings(name, at_the_start, only=None):
    config, chunks, starts = recording(name)
    twin = twins.build(config, config.twin_class())
    if at_the_start:
        return probe.compare_starts(twin, starts, 0)
    given = twin, config.episode_timesteps
    watching = Watching(*given, only) if only else probe.TwinProbe(*given)
    return harness.Harness(watching).compare("", chunks)


@pytest.mark.slow
@pytest.mark.parametrize("name", EVERY)
def test_a_twin_agrees_when_the_map_the_seats_and_every_constant_are_changed(name):
    played = findings(name, at_the_start=False)
    assert (played.differences, played.unlikely) == ({}, [])
    events = played.counts | {draw: min(both) for draw, both in played.rates.items()}
    assert {one for one, count in events.items() if count < 20} == RARE.get(name, set())
    assert findings(name, at_the_start=True).unlikely == []


@pytest.mark.parametrize("name", [MATRIX, ONE_SHOT])
def test_ties_and_colours_round_as_plain_arithmetic_does_for_all_small_inventories(name):
    twin = twins.twin_of(get_world(name).config.of(OTHERS[name]))
    kinds = range(twin.kinds_of_resource)
    held = np.array(list(itertools.product(range(1, 7), repeat=2 * len(kinds))), np.int32)
    rows, columns = np.split(held, 2, axis=1)
    p, q = (one.T / one.sum(axis=1) for one in (rows, columns))
    matrices, edges = (one.view(float)[..., 0] for one in (twin.matrices, twin.color_edges))
    paid = np.array(
        [sum(sum(p[i] * own[i, j] for i in kinds) * q[j] for j in kinds) for own in matrices]
    )
    _, colors, lead = jax.jit(jax.vmap(twin._payoffs))(rows[:, None], columns[:, None])
    np.testing.assert_array_equal(lead[:, 0], np.sign(paid[0] - paid[1]))
    np.testing.assert_array_equal(colors[:, 0].T, np.searchsorted(edges, paid, "right"))


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "owner", "rule", "right", "wrong", "noticed"),
    MUTANTS,
    ids=[f"{rule}: {wrong or 'no ' + right}" for _, _, rule, right, wrong, _ in MUTANTS],
)
def test_a_broken_rule_is_noticed(name, owner, rule, right, wrong, noticed, monkeypatch):
    config, chunks, _ = recording(name)
    function = getattr(owner, rule)
    source, names = textwrap.dedent(inspect.getsource(function)), {}
    assert source.count(right) == 1
    exec(source.replace(right, wrong), function.__globals__, names)
    monkeypatch.setattr(owner, rule, names[rule])
    if rule in ("symbols", "as_seen_by", "board_facts", "_dirt_share"):  # Lua runs this code too.
        show = jax.jit(jax.vmap(functools.partial(shown, twins.build(config, config.twin_class()))))
        for chunk in chunks:
            for key, values in show(chunk["after"]).items():
                monkeypatch.setitem(chunk, key, np.asarray(values))
    found = findings(name, at_the_start=noticed.endswith("at the start"), only=noticed)
    assert noticed in [*found.differences, *found.unlikely]


@pytest.mark.parametrize("shuffles", [True, False])
def test_an_order_is_judged_fairly_where_it_decides_who_acts_next(shuffles):
    """The first to act loses, and tries again with one of the other three."""
    rng, frames = np.random.default_rng(0), np.arange(2000)
    lua, ours = rng.random((2, len(frames), 4))
    acts, loser = np.zeros(lua.shape, bool), 0
    for frame in frames:
        acts[frame, [loser, (loser + rng.integers(1, 4)) % 4]] = True
        loser = np.where(acts[frame], lua[frame], 1).argmin()
    ours = ours if shuffles else ours[frames // 2]
    found = harness.compare_samples(*(probe._of_order("go", one, acts) for one in (lua, ours)), 1)
    assert (found["first to go twice"] > 0.01) == shuffles


def shown(twin, words):
    reading = probe.lua_state.read(twin, words)
    seen = views.symbolic(twin, reading.state, np.arange(twin.num_players))
    return {"SYMBOLIC": seen, **twin.board_facts(reading.state.board, reading.stood)}


@pytest.mark.parametrize("name", [*BUSY, "territory__rooms"])
def test_the_probes_change_nothing(name):
    """Every picture, reward and event is the same with them, read in every frame, as without."""
    config = get_world(name).config.of(BUSY.get(name, {"num_players": 2, "episode_timesteps": 40}))
    probes = functools.partial(twins.probes, config.twin_class()) if name in BUSY else None
    digests = []
    for request, readouts in [
        (None, ()),
        (probes or (lambda _: {"probe": True}), ["STATE.PLAYERS", *["STATE.BOARD"] * bool(probes)]),
    ]:
        level, rng, digest = (
            config.recipe.level(3, request),
            np.random.default_rng(0),
            hashlib.sha256(),
        )
        env = builder.substrate(level, config.recipe.offered())
        for _ in range(300 if probes else 60):  # Several episodes.
            timestep = env.step(rng.integers(level.num_actions, size=level.num_players))
            assert all(level.read(one).size for one in readouts)
            digest.update(repr((timestep.step_type, timestep.reward, env.events())).encode())
            for own in timestep.observation:
                digest.update(b"".join(value.tobytes() for value in own.values()))
        digests.append(digest.hexdigest())
    assert digests[0] == digests[1]


@pytest.mark.slow
def test_check_twin_takes_a_config_on_a_torus_with_other_sprites_and_actions():
    def change(settings):
        settings["topology"] = "TORUS"
        settings["simulation"]["map"] = "\n".join(
            ["AAQ  PW  AA", "AQ PPPPPP A"] + ["A    W    A"] * 9
        )
        arguments(settings["simulation"]["prefabs"]["apple"], "Appearance")["palettes"][0]["*"] = (
            *(0, 0, 255, 128),
        )

    config = edited("commons_harvest__open", change)
    config.action_set = (*config.action_set, {"move": 1, "turn": 1, "fireZap": 1})
    check_twin(config, frames=1500, num_players=4, episode_timesteps=150, regrowth=[0.01, 0.1])


@pytest.mark.slow
def test_a_twin_agrees_on_melting_pots_own_map_and_constants(monkeypatch):
    monkeypatch.setattr(plays, "PLAYS", ("zap-heavy",))
    check_twin("commons_harvest__closed", frames=1000)


@pytest.mark.slow
def test_compare_engines_says_when_a_twin_differs(normpot_cli, monkeypatch):
    monkeypatch.setattr(plays, "PLAYS", ("random",))
    words = "compare-engines", "coins", "--frames=200", "--set=coin_growth=0.2"
    status, output, _ = normpot_cli(*words)
    assert (status, output.splitlines()[-1]) == (0, "The engines agree.")
    monkeypatch.setattr(CoinsTwin, "opening", lambda twin, state: state)
    with pytest.raises(normpot.InputError, match="differ.*board at the start"):
        check_twin("coins", 200, coin_growth=0.9)
