"""The twins on one core, each as a ratio to its own stock substrate in the same round."""

import functools
from typing import Any

import jax

from normpot.bench import growth, speed, workloads
from normpot.bench.workloads import Work
from normpot.core.registry import get_world
from normpot.engines.lab2d import meltingpot_import
from normpot.training import loop
from normpot.training.experiments import make_experiment
from normpot.training.run import Run

# A substrate of each level that has a twin.
WORLDS = (
    *("commons_harvest__open", "clean_up", "coins", "prisoners_dilemma_in_the_matrix__arena"),
    *("territory__open", "coop_mining", "gift_refinements", "externality_mushrooms__dense"),
    "allelopathic_harvest__open",
)


def stock(world: str) -> Work:
    """Melting Pot's own build, with random actions. Its resets are not timed."""
    substrate = meltingpot_import.load("meltingpot.substrate")
    config = substrate.get_config(world)
    theirs = config.lab2d_settings_builder

    def endless(**arguments: Any) -> Any:
        settings = theirs(**arguments) | {"maxEpisodeLengthFrames": 10**9}
        scene = settings["simulation"]["scene"]
        parts = [one for one in scene["components"] if "EpisodeEnding" not in one["component"]]
        simulation = settings["simulation"] | {"scene": scene | {"components": parts}}
        return settings | {"simulation": simulation}

    config.lab2d_settings_builder = endless
    env = substrate.build_from_config(config, roles=config.default_player_roles)
    env.reset()
    return workloads.stepping(env)


def ppo(world: str, **settings: Any) -> Work:
    """The learner as `train` and `study` run it, with the world's default settings."""
    experiment = make_experiment(world, {"steps": 10**9} | settings)
    return workloads.learning(loop.make_learner([Run(experiment, 0)]))


def _rows(world: str) -> list[speed.Row]:
    worlds = 64 if jax.default_backend() == "cpu" else 16_384
    twin = functools.partial(workloads.jax_world, world=world, recycle=True)
    seats = len(get_world(world).config().focal_players)
    peer = f"{world}: stock"
    shared = 45 if world in WORLDS[:2] else 30
    rows = {
        "stock": ("all RGB views and WORLD.RGB", lambda: stock(world), None),
        "twin": ("all symbolic views", lambda: twin("SYMBOLIC", worlds), 100),
        "twin, fined and summed": (
            "all symbolic views",
            lambda: workloads.jax_world_summed(world, worlds),
            100,
        ),
        "twin, pixels": ("all RGB views", lambda: twin("RGB", 2 * worlds // seats), 8),
        "PPO, shared weights": (
            "all symbolic views",
            lambda: ppo(world, shared_weights=True),
            shared,
        ),
        "PPO, a network each": ("all symbolic views", lambda: ppo(world, shared_weights=False), 12),
    }
    return [speed.Row(f"{world}: {name}", *row, peer=peer) for name, row in rows.items()]


def _governed(repeats: int) -> list[dict[str, Any]]:
    """Marks also make the network larger, by a quarter of its inputs."""
    stacks = (), ("fine", "time_out", "tax"), ("fine", "peer_sanction", "tax")
    work, peer = functools.partial(ppo, WORLDS[0]), "PPO, no institution"
    rows = [
        speed.Row(
            name=f"PPO, {', '.join(stack)}" if stack else peer,
            renders="all symbolic views" + (" and marks" if "peer_sanction" in stack else ""),
            prepare=functools.partial(work, institutions=stack),
            target=0.85 if stack else None,
            peer=peer,
        )
        for stack in stacks
    ]
    return speed.measure(repeats, 2, rows)


def institutions(repeats: int) -> list[dict[str, Any]]:
    if not meltingpot_import.is_installed():
        return []
    rows: list[dict[str, Any]] = growth.in_new_process(functools.partial(_governed, repeats))
    return rows


def _speed(world: str, repeats: int) -> list[dict[str, Any]]:
    return speed.measure(repeats, 1, _rows(world))


def measure(repeats: int) -> list[dict[str, Any]]:
    """Each world has a process of its own."""
    if not meltingpot_import.is_installed():
        return []
    return [
        row
        for world in WORLDS
        for row in growth.in_new_process(functools.partial(_speed, world, repeats))
    ]
