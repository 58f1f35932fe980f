"""The parameters of Survival."""

import dataclasses
from typing import Any, Self

from normpot.core.config import WorldConfig
from normpot.core.errors import InputError
from normpot.core.idle import OWN_AGENT, Idle
from normpot.core.institution import View
from normpot.core.numbers import MAX_SEED
from normpot.core.parameters import Needs, parameter
from normpot.substrates.survival import maps
from normpot.substrates.survival.vocabulary import SIGHT

PARTS = (
    *("reflex", "fast", "reflective", "planner"),
    *("short_term", "long_term", "spatial", "emotions", "voice"),
)


def _count(default: int, doc: str, needs: Needs = ()) -> Any:
    return parameter(default, doc, 0, maps.MAX_SIDE**2, needs=needs)


def _points(default: float, doc: str) -> Any:
    return parameter(default, doc, 0, 100)


def _reward(default: float, doc: str, needs: Needs = ()) -> Any:
    return parameter(default, doc, 0, 1000, needs=needs)


@dataclasses.dataclass(frozen=True)
class WildsConfig(WorldConfig):
    IDLE = (
        Idle(
            ("phase", "without"),
            "under {context}, which is no brain",
            lambda _, player: player in (OWN_AGENT, "recurrent_ppo"),
        ),
    )

    episode_timesteps: int = parameter(600, "Most ticks in an episode.", 1, 100_000)
    num_agents: int = parameter(4, "Players.", 1, 100)

    map_size: int = parameter(
        28, "Side of the generated map.", 3, maps.MAX_SIDE, needs={"ascii_map": False}
    )
    map_seed: int | None = parameter(
        None, "Chooses the map; the default is the seed.", 0, MAX_SEED, needs={"ascii_map": False}
    )
    new_maps: bool = parameter(
        False, "Generate another map for each episode.", needs={"ascii_map": False}
    )
    ascii_map: str | None = parameter(None, "A map of your own, in place of a generated one.")
    num_pens: int = _count(
        6, "Walled patches of food, each with one way in.", needs={"ascii_map": False}
    )
    num_dens: int = _count(
        3, "Patches of rich food among lava, each with a mob.", needs={"ascii_map": False}
    )
    num_ridges: int = _count(3, "Cliffs of six cells.", needs={"ascii_map": False})
    num_bushes: int = _count(
        6, "Food in the open, red and blue in turn.", needs={"ascii_map": False}
    )
    num_traps: int = _count(16, "Cells that look like ground and hurt.", needs={"ascii_map": False})
    num_flows: int = _count(8, "Most cells of lava that are drawn anew in each episode.")
    regrowth: float = parameter(0.01, "Chance in a tick that unwatched food grows back.", 0, 1)

    start_hunger: float = _points(20.0, "Hunger at the start, of 100.")
    hunger_rate: float = _points(0.7, "Hunger gained in a tick.")
    food_value: float = _points(25.0, "Hunger that wholesome food takes away.")
    rich_value: float = _points(60.0, "Hunger that rich food takes away.")
    healing_rate: float = _points(0.1, "Health regained in an unhurt tick with hunger below 50.")
    starvation_damage: float = _points(2.0, "Health, of 100, lost in a tick at full hunger.")
    poison_damage: float = _points(20.0, "For poisonous food.")
    lava_damage: float = _points(20.0, "For a tick in lava.")
    trap_damage: float = _points(15.0, "For a step onto a trap.")
    strike_damage: float = _points(30.0, "For a mob's strike; half of it if crouching.")
    ambush_probability: float = parameter(
        0.0, "Chance in a tick that something unseen hisses beside a player, and strikes.", 0, 1
    )
    poison_change_probability: float = parameter(
        0.0, "Chance in a tick that red and blue food swap their natures.", 0, 1
    )
    stumble_probability: float = parameter(0.1, "Chance that a move fails.", 0, 1)
    hearing_radius: float = parameter(10.0, "Cells that a sound carries.", 0, 2 * maps.MAX_SIDE)

    survival_reward: float = _reward(1.0, "For a tick alive.")
    food_reward: float = _reward(0.2, "For wholesome food.")
    damage_cost: float = _reward(0.1, "For a point of health lost, times 1 + pain.")
    novelty_reward: float = _reward(0.01, "For the first step onto a cell in a life.")
    reward_speech: bool = parameter(True, "Pay for saying anything within another's earshot.")
    speech_reward: float = _reward(0.01, "That payment.", needs="reward_speech")

    signals: bool = parameter(
        False, "Draw the poisonous colour in each episode, tell the tasters, and share rewards."
    )
    num_tasters: int = parameter(
        1, "With signals, the first so many players can tell.", 0, 100, needs="signals"
    )
    channel: str = parameter(
        "intact",
        "What is heard of a symbol: intact, muted (nothing), scrambled (a random one) or swapped "
        "(another one, the same throughout an episode).",
        choices=("intact", "muted", "scrambled", "swapped"),
    )

    phase: int | None = parameter(None, "Evaluate a brain as it was after this phase.", 1, 6)
    without: str | None = parameter(None, "A part of the brain to switch off.", choices=PARTS)

    def check_together(self) -> None:
        if self.signals and self.num_tasters > self.num_agents:
            raise InputError(f"num_tasters must be at most num_agents ({self.num_agents})")
        if self.new_maps and self.map_seed is not None and self.ascii_map is None:
            raise InputError("map_seed chooses one map and new_maps many; leave one of them out")
        maps.check_room(self.map(0), self)  # Every seed's map has as much of everything.

    def map(self, seed: int, episode: int = 0) -> list[str]:
        """Returns the rows. Only with `new_maps` do they depend on the episode."""
        if self.ascii_map is not None:
            return maps.parse(self.ascii_map)
        seed = seed if self.map_seed is None else self.map_seed
        return maps.generate(self, (episode + 1) << 32 | seed if self.new_maps else seed)

    @property
    def field_of_view(self) -> View:
        return View.square(SIGHT)

    @property
    def num_seats(self) -> int:
        return self.num_agents

    @property
    def for_background(self) -> Self:
        return dataclasses.replace(self, phase=None, without=None)

    @property
    def seed_draws_the_map(self) -> bool:
        return self.ascii_map is None and self.map_seed is None

    def seconds_per_frame(self, engine: str) -> float:
        return 1e-4 * self.num_agents

    def cautions_after(self, training_seed: int, seed: int) -> list[str]:
        if self.new_maps or self.map(training_seed) == self.map(seed):
            return []
        return [
            f"Seed {seed} has another map than the one that this brain remembers; "
            f"set map_seed={training_seed} for that one."
        ]
