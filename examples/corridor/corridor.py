"""A world whose rules are Lua in a folder of its own: walk to the end of a corridor."""

import pathlib

import normpot
from normpot.engines.lab2d import boards, sprites
from normpot.engines.lab2d.components import component
from normpot.engines.lab2d.definition import Definition


class CorridorConfig(normpot.WorldConfig):
    episode_timesteps: int = normpot.parameter(12, "Most frames in an episode.", 1, 1000)
    num_players: int = normpot.parameter(2, "Players.", 1, 10)
    length: int = normpot.parameter(8, "Cells.", 2, 100)


def definition(config: CorridorConfig, seed: int) -> Definition:
    board = boards.Board(
        side=config.length,
        layers={"background": {"floor": sprites.filled(8, (60, 60, 60))}},
        looks=[{"walker": sprites.filled(8, (250, 200, 80))}] * config.num_players,
        view_radius=1,
    )
    return boards.definition(
        "corridor",  # The level's components are in lua/corridor/components.lua.
        board,
        rules=[component("Corridor", length=config.length)],
        action_set=[{"walk": 0}, {"walk": 1}],
        frames=config.episode_timesteps,
        columns={"POSITION": (2,)},
    )


FACTS = {"arrived": normpot.Fact("It reached the last cell.", "arrival", player="walker")}
RULES = normpot.lua_rules(definition, pathlib.Path(__file__).parent / "lua", FACTS)
normpot.register("corridor")(
    normpot.World("Walk to the end of a corridor.", normpot.Rules(CorridorConfig, lua=RULES))
)
