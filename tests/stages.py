"""Scripted play on one of Melting Pot's levels, with a small map."""

import contextlib
import textwrap
from typing import NamedTuple

import numpy as np
from dilemmas import edited

from normpot.core import tallies
from normpot.core.experiment import Experiment
from normpot.core.registry import get_world
from normpot.engines.lab2d import meltingpot_import, stock
from normpot.evaluation.environments import make_env
from normpot.evaluation.recorder import Recorder

WALKING = {
    ".": {},
    **{key: {"move": number} for number, key in enumerate("^>v<", start=1)},
    **{"(": {"turn": -1}, ")": {"turn": 1}},
}


class Play(NamedTuple):
    trace: dict
    metrics: dict
    conduct: list
    silent: set  # The level's facts that were zero throughout.

    def total(self, fact):
        return self.trace[fact].sum(axis=0).tolist()

    def when(self, fact):
        """Returns the frame and the indices of each entry that is not zero."""
        return [(frame + 1, *rest) for frame, *rest in np.argwhere(self.trace[fact]).tolist()]

    def pays(self, amounts):
        np.testing.assert_allclose(self.trace["reward"], amounts, atol=1e-9)


def _spawn_point(group):
    states = [{"state": "seat", "layer": "seats", "groups": [group]}]
    manager = {"initialState": "seat", "stateConfigs": states}
    parts = [{"component": "StateManager", "kwargs": manager}, {"component": "Transform"}]
    return {"name": group, "components": parts}


def staged(name, rows, legend=None, floor=(), constants=None, change=None):
    """Returns a config in whose map a digit is a player, who faces north and stands on `floor`.

    `legend` adds symbols, each a list of prefabs. `constants` are as in `Zapper.cooldownTime`.
    """

    def stage(settings):
        simulation = settings["simulation"]
        simulation["map"] = textwrap.dedent(rows).strip("\n")
        symbols, prefabs = dict(simulation["charPrefabMap"]), dict(simulation["prefabs"])
        simulation.update(charPrefabMap=symbols, prefabs=prefabs)
        if "avatar" in prefabs:  # The builder would make the avatars later.
            objects = meltingpot_import.load("meltingpot.utils.substrates.game_object_utils")
            simulation["gameObjects"] = objects.build_avatar_objects(
                settings["numPlayers"], prefabs
            )
            del prefabs["avatar"]
        own = dict(legend or {})
        for part in stock.components(settings):
            if part["component"] == "Avatar":
                seat = part["kwargs"]["index"] - 1
                part["kwargs"].update(spawnGroup=f"seat{seat}", randomizeInitialOrientation=False)
                prefabs[f"seat{seat}"] = _spawn_point(f"seat{seat}")
                own[str(seat)] = [*own.get(str(seat), floor), f"seat{seat}"]
            for constant, value in (constants or {}).items():
                kind, _, key = constant.partition(".")
                if part["component"] == kind:
                    part["kwargs"] = {**part.get("kwargs", {}), key: value}
        symbols.update({symbol: {"type": "all", "list": names} for symbol, names in own.items()})
        if change:
            change(settings)

    return edited(name, stage)


def play(config, *scripts, roles=None, frames=None, **keys):
    """Each script has a key for each frame: one of `WALKING`, or of `keys`. Spaces are skipped."""
    with config.unlocked():
        config.default_player_roles = tuple(roles or ["default"] * len(scripts))
    actions = [{k: v for k, v in action.items() if v} for action in config.action_set]
    numbers = [[actions.index((WALKING | keys)[k]) for k in s.replace(" ", "")] for s in scripts]
    frames = frames or max(map(len, numbers))
    world = get_world(config)
    parameters = world.config()
    with contextlib.closing(
        make_env(Experiment(world.name, parameters), "lua", observations=[], all_facts=True)
    ) as env:
        state, recorder = env.start(0, 0), Recorder(world, parameters, env, whole_trace=True)
        for chosen in np.array([own + [0] * (frames - len(own)) for own in numbers]).T:
            state, transition = env.step(state, chosen)
            recorder.add(chosen, transition)
            if transition.is_last:
                break
        result, trace = recorder.result(), recorder.trace()
    declared = world.facts(parameters)
    for name, fact in declared.items():
        assert trace[name].shape[1:] == fact.zeros(len(scripts)).shape, name
    silent = {name for name, fact in declared.items() if fact.sources and not trace[name].any()}
    metrics = tallies.overall([result], list(world.metrics))
    return Play(trace, metrics, tallies.by_seat([result]), silent)
