"""Each twin equals Melting Pot, and the comparison notices any rule that is broken."""

import contextlib
import functools
import hashlib
import inspect
import textwrap

import jax
import numpy as np
import pytest
from dilemmas import BUSY, CLEAN_UP, COINS, COMMONS, arguments, edited

import normpot
from normpot.core.registry import get_world
from normpot.engines.grid import avatars, beams, geometry, movement, pixels, sprites, views
from normpot.engines.grid.twin import Twin
from normpot.engines.lab2d import builder
from normpot.engines.parity import harness
from normpot.substrates.clean_up.twin import CleanUpTwin
from normpot.substrates.coins.twin import CoinsTwin
from normpot.substrates.commons_harvest.twin import CommonsTwin
from normpot.substrates.stock import twins
from normpot.testing import check_twin
from normpot.worlds.dilemmas import plays, probe

FRAMES, STARTS = 1500, 60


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
    config = world.config.of(BUSY[name])
    with contextlib.closing(plays.build(config, 0)) as env:
        chunks = [
            chunk
            for play in ("random", "zap-heavy")
            for chunk in plays.record(env, plays.player(play, config, FRAMES, 0), FRAMES)
        ]
        return config, chunks, plays.record_starts(env, STARTS)


def findings(name, at_the_start):
    config, chunks, starts = recording(name)
    twin = twins.build(config, config.twin_class())
    if at_the_start:
        return probe.compare_starts(twin, starts, 0)
    return harness.Harness(probe.TwinProbe(twin, config.episode_timesteps)).compare("", chunks)


@pytest.mark.parametrize("name", BUSY)
def test_a_twin_agrees_when_the_map_the_seats_and_every_constant_are_changed(name):
    played = findings(name, at_the_start=False)
    assert (played.differences, played.unlikely) == ({}, [])
    assert min(played.counts.values()) > 50 and min(map(min, played.rates.values())) > 50
    assert findings(name, at_the_start=True).unlikely == []


# A world, where its rule is, the right code, the wrong code, and what the comparison must name.
Zapper = avatars.Zapper
MUTANTS = [
    (COINS, Twin, "_controls", "(word >> 3 & 3) - 1", "1 - (word >> 3 & 3)", "facing"),
    (COINS, avatars, "move", "lookup(board, target) & WALL == 0", "target >= 0", "cell"),
    (COINS, movement, "succeeds", "lookup(turn, occupant) < turn", "turn >= 0", "cell"),
    (COINS, movement, "turn_order", "draws & ~0xFF", "draws & 0", "first to move"),
    (COINS, Twin, "_ends", "frame + 2", "frame + 1", "episode length"),
    (COINS, Twin, "_ends", "frame + 1 >= self._first_end", "frame > 20", "episode length"),
    (COINS, Twin, "_ends", "(self._end_chance)", "(self._end_chance / 4)", "ending"),
    (COINS, Twin, "reset", "layout %= len(self.first_boards)", "layout *= 0", "board at the start"),
    (COINS, Twin, "reset", "palette % len(self.palettes)", "palette * 0", "palette at the start"),
    (COINS, Twin, "reset", "facings & 3", "facings & 1", "facing at the start"),
    (COINS, Twin, "reset", "points[players]", "0 * points[players]", "cell at the start"),
    (
        COINS,
        CoinsTwin,
        "opening",
        "board | self._coins(board, draws)",
        "board",
        "board at the start",
    ),
    (COINS, CoinsTwin, "_coins", "< self.threshold", "< self.threshold * 1.2", "growth"),
    (COINS, CoinsTwin, "_coins", "draws & 1", "0", "growth by kind"),
    (COINS, CoinsTwin, "play", "lookup(board,", "lookup(state.board,", "own_coin"),
    (COINS, CoinsTwin, "play", "other)[::-1]", "other)", "reward"),
    (COINS, CoinsTwin, "play", "-taken", "0", "board"),
    (COINS, CoinsTwin, "symbols", "board & COIN", "board & (COIN | SOIL)", "SYMBOLIC"),
    (COINS, CoinsTwin, "as_seen_by", "== 1", "== 2", "SYMBOLIC"),
    (COMMONS, CommonsTwin, "board_facts", "(board & APPLE != 0).sum()", "jnp.int32(7)", "apples"),
    (CLEAN_UP, CleanUpTwin, "_dirt_share", "self.river_cells", "(self.river_cells + 1)", "dirt"),
    (COINS, sprites, "drawn", "blocks.mean(", "blocks.max(", "RGB"),
    (COMMONS, geometry.Geometry, "_shifted", "column < width)", "column <= width)", "RGB"),
    (COMMONS, beams.Beam, "fires", "cooldown - present", "cooldown - 1", "zap cooldown"),
    (COMMONS, beams.Beam, "reach", "same_ray | outside_it", "same_ray", "zapped"),
    (COMMONS, Zapper, "aim", "(there >= 0) | ", "", "zapped"),
    (COMMONS, Zapper, "fire", "self.penalty * zapped.sum(axis=0)", "0", "reward"),
    (COMMONS, Zapper, "fire", "self.reward * zapped.sum(axis=1)", "0", "reward"),
    (COMMONS, Zapper, "remove_and_respawn", ">= self.frames_out", "> self.frames_out", "present"),
    (COMMONS, Zapper, "remove_and_respawn", "draws[1] & 3", "draws[1] & 1", "facing at a respawn"),
    (COMMONS, Zapper, "remove_and_respawn", "draws[0])", "0 * draws[0])", "place of a respawn"),
    (
        *(COMMONS, Zapper, "_free_cells", "lookup(jnp.asarray(numbers), cell)", "cell + 99"),
        "players in a respawn's cell",
    ),
    (COMMONS, Twin, "reset", "chosen]", "chosen * 0]", "players in one cell at the start"),
    (
        *(COMMONS, CommonsTwin, "growth", "counted > neighbours", "counted > neighbours + 1"),
        "growth by the cell's state",
    ),
    (COMMONS, CommonsTwin, "neighbours", "self.radius", "1", "board"),
    (COMMONS, CommonsTwin, "play", "(near == 0) * DRY", "0", "RGB"),
    (COMMONS, CommonsTwin, "play", "fire(board, moved", "fire(board, state.avatars", "zapped"),
    (COMMONS, CommonsTwin, "play", "ate = underfoot", "ate = entered * underfoot", "ate"),
    (COMMONS, CommonsTwin, "play", "entered & (", "(", "reward"),
    (COMMONS, CommonsTwin, "board_facts", "self._around", "self._around[1:]", "apples_near"),
    (COMMONS, CommonsTwin, "symbols", "(SOIL | DRY)", "SOIL", "symbols beyond the pixels"),
    (COMMONS, views, "ready_to_shoot", "ready, 0)", "ready, ready)", "READY_TO_SHOOT"),
    (COMMONS, pixels, "render", "occupant == viewer", "False", "RGB"),
    (CLEAN_UP, CleanUpTwin, "opening", "board | waves", "board", "board at the start"),
    (CLEAN_UP, CleanUpTwin, "growth", "jnp.clip(health, 0, 1)", "(health > 0)", "growth"),
    (CLEAN_UP, CleanUpTwin, "growth", "0, 1)", "0, 2)", "growth by the share of dirt"),
    (
        CLEAN_UP,
        CleanUpTwin,
        "growth",
        "+ 1 > self.dirt_delay",
        "> self.dirt_delay",
        "growth by frame",
    ),
    (CLEAN_UP, CleanUpTwin, "growth", "(self.dirt_rate)", "(self.dirt_rate / 2)", "growth"),
    (
        CLEAN_UP,
        CleanUpTwin,
        "growth",
        "(RIVER | DIRT) ==",
        "RIVER ==",
        "growth by the cell's state",
    ),
    (CLEAN_UP, CleanUpTwin, "growth", "bids & ~0x1FFF", "0", "growth by cell"),
    (CLEAN_UP, CleanUpTwin, "sweep", "(DIRT | WALL)", "WALL", "cleaned"),
    (CLEAN_UP, CleanUpTwin, "sweep", "(DIRT | WALL)", "DIRT", "RGB"),
    (CLEAN_UP, CleanUpTwin, "play", "entered & (", "entered & ~ate_standing & (", "ate"),
    (CLEAN_UP, CleanUpTwin, "play", "sweep(board,", "sweep(state.board,", "cleaned"),
    (CLEAN_UP, CleanUpTwin, "play", "(state.frame + 1) %", "state.frame %", "board"),
    (CLEAN_UP, CleanUpTwin, "play", "Shots(cooldown,", "Shots(0 * cooldown,", "clean cooldown"),
    (CLEAN_UP, sprites, "over", " + 127", "", "RGB"),
]


@pytest.fixture
def quick_compilation():
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "owner", "rule", "right", "wrong", "noticed"),
    MUTANTS,
    ids=[f"{rule}: {wrong or 'no ' + right}" for _, _, rule, right, wrong, _ in MUTANTS],
)
def test_a_broken_rule_is_noticed(
    name, owner, rule, right, wrong, noticed, monkeypatch, quick_compilation
):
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
    found = findings(name, at_the_start=noticed.endswith("at the start"))
    assert noticed in [*found.differences, *found.unlikely]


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
    monkeypatch.setattr(CoinsTwin, "opening", lambda twin, board, stream: board)
    with pytest.raises(normpot.InputError, match="differ.*board at the start"):
        check_twin("coins", 200, coin_growth=0.9)
