"""Survival's keys and side panel."""

from typing import Any

import numpy as np

from normpot.agents.brain import perception
from normpot.agents.brain.spatial import SpatialMemory
from normpot.agents.brain.team import Brains
from normpot.core.policy import Policy
from normpot.evaluation.matches import Match
from normpot.human_players import panels
from normpot.human_players.panels import BAD, COOL, FAINT, GOOD, WARM, Bar, Heading, Key, Row
from normpot.substrates.survival import looks
from normpot.substrates.survival.vocabulary import SYMBOLS, Action, Layer, Noise, Sound, Tile

_COMPASS = (
    "north",
    "north-east",
    "east",
    "south-east",
    "south",
    "south-west",
    "west",
    "north-west",
)
_HARM, _PLAN, _UNSEEN = (255, 0, 255), (120, 255, 255), (34, 36, 44)
_PALETTE = np.array([_UNSEEN, *(looks.COLORS.get(tile, _UNSEEN) for tile in Tile)], np.uint8)
_SOUNDS = 3


def _food(code: float) -> str:
    return f"{Tile(int(code)).name.lower()} food" if code else "nothing"


def _heard(sound: Sound) -> Row:
    what = Noise(int(sound.kind)).name.lower()
    if sound.symbol:
        what = f'"{SYMBOLS[int(sound.symbol) - 1]}"'
    source = f" of player {sound.source - 1:.0f}" * bool(sound.source)
    way = _COMPASS[round(sound.direction / 45) % 8]
    return Row(what + source, f"{sound.distance:.0f} cell(s) {way}, {sound.age:.0f} tick(s) ago")


class Panel(panels.Panel):
    about = "Players must eat and avoid harm. Blue food is poison, traps are hidden, and mobs hiss."
    keys = (
        Key("wasd", (Action.UP, Action.LEFT, Action.DOWN, Action.RIGHT), "move"),
        Key("qe", (Action.TURN_LEFT, Action.TURN_RIGHT), "turn"),
        *(Key("g", [Action.GRAB], "grab"), Key(["space"], [Action.EAT], "eat")),
        *(Key("f", [Action.USE], "shove"), Key("c", [Action.CROUCH], "crouch")),
        Key("12345", range(Action.SAY_A, Action.SAY_E + 1), "say A to E"),
    )

    def __init__(self, match: Match, policy: Policy) -> None:
        super().__init__(match, policy)
        if self.config.signals:
            self.about = (
                "Red or blue food is poison. Only tasters know which, and rewards are shared."
            )
        self._side = int(self.env.stacked()["MAP"][0, 0])
        self._brains = match.actor if isinstance(match.actor, Brains) else None
        # For players whose policy keeps no map.
        self._sightings = [SpatialMemory(self._side, 0) for _ in range(self.config.num_seats)]
        self.note(None)

    def note(self, by_hand: int | None) -> None:
        self._by_hand, self._seen = by_hand, self.env.stacked()
        self._senses = perception.sense(self._seen, self.match.frame)
        for seat, position in self.positions().items():
            self._sightings[seat].see(self._seen["VISION"][seat].astype(int), position, 0)

    def size(self) -> tuple[int, int]:
        return self._side, self._side

    def positions(self) -> dict[int, tuple[int, int]]:
        return {seat: sees.position for seat, sees in enumerate(self._senses) if sees.alive}

    def legend(self) -> dict[str, Any]:
        ground, marks = looks.layers().values()
        tiles = {"red food": Tile.RED, "blue food": Tile.BLUE, "rich food": Tile.RICH}
        tiles |= {"lava": Tile.LAVA, "cliff": Tile.CLIFF, "wall": Tile.WALL}
        return {name: ground[f"tile{tile.value}"] for name, tile in tiles.items()} | {
            **{"player": looks.player(0)["2_1"], "dead": looks.player(0)["dead"]},
            **{"mob": marks["mob"], "hissing": marks["hissing"], "speech": marks["say1"]},
            **{"remembered harm": _HARM, "plan": _PLAN},
        }

    def _mind(self, seat: int) -> list[panels.Widget]:
        if seat not in self.match.focal:
            return [Row("In control", "you" if seat == self._by_hand else "the background")]
        if not self._brains:
            return [Row("In control", "you" if seat == self._by_hand else "an agent of your own")]
        state, plan = self._brains.states[seat], self._brains.plans[seat]
        layer, chosen = "nothing yet", state.last_layer
        if chosen is not None and state.last_action is not None:
            goals = {
                Layer.PLANNER: f" (to {_food(plan.food) if plan and plan.food else 'the unknown'})",
                Layer.REFLECTIVE: f" ({self._brains.goal_name(seat)})",
            }
            who = "you" if seat == self._by_hand else chosen.name.lower() + goals.get(chosen, "")
            layer = f"{who}: {Action(state.last_action).name.lower()}".replace("_", " ")
        if "emotions" not in self._brains.parts:
            return [Row("In control", layer, WARM), Row("Emotions", "none", FAINT)]
        feelings = zip(
            state.internal_state._asdict().items(), (BAD, WARM, COOL, _HARM), strict=True
        )
        bars = [Bar(name.title(), level, f"{level:.2f}", ink) for (name, level), ink in feelings]
        return [Row("In control", layer, WARM), *bars]

    def _map(self, seat: int) -> list[panels.Widget]:
        has_map = seat in self.match.focal and self._brains and "spatial" in self._brains.parts
        brains = self._brains if has_map else None
        memory = brains.states[seat].spatial if brains else self._sightings[seat]
        pixels = _PALETTE[np.where(memory.food, memory.food, memory.tile)]
        pixels[(memory.harms > 0.5) & (memory.food == 0)] = _HARM
        for x, y in brains.plans[seat].route[:-1] if brains and brains.plans[seat] else ():
            pixels[y, x] = _PLAN
        if place := self.positions().get(seat):
            pixels[place[1], place[0]] = 255
        title = "Its remembered map" if brains else "What it has seen (its policy keeps no map)"
        return [Heading(title), panels.Picture(pixels, 252)]

    def widgets(self, seat: int) -> list[panels.Widget]:
        inner = self._senses[seat].internal
        if not self._senses[seat].alive:
            ticks = self.env.totals()[seat]["lifetime"]
            return [Heading(f"Player {seat} died after {ticks:.0f} ticks"), *self._map(seat)]
        sounds = [_heard(Sound(*row)) for row in self._seen["SOUNDS"][seat, :_SOUNDS] if row[0]]
        knows = f"; knows {_food(inner.poisonous)} is poison" * bool(inner.poisonous)
        return [
            Heading(f"Player {seat}"),
            Bar("Health", inner.health / 100, f"{inner.health:.0f}", GOOD),
            Bar("Fed", 1 - inner.hunger / 100, f"{100 - inner.hunger:.0f}", WARM),
            Row("Holds", _food(inner.carried) + knows),
            Heading("Its brain"),
            *self._mind(seat),
            Heading("Sounds heard"),
            *sounds,
            *[Row("")] * (_SOUNDS - len(sounds)),
            *self._map(seat),
        ]
