"""All that one integrated brain holds, and how a tick changes it.

Its memories record what a tick did to its own body, and not the reward, which may be shared.
"""

import functools
import math

import numpy as np

from normpot.agents.brain.emotions import Emotions
from normpot.agents.brain.integrated.short_term import SPAN, Event, Trace
from normpot.agents.brain.long_term import ACTIONS, NAMES
from normpot.agents.brain.perception import Cell, Payoff, Perception
from normpot.agents.brain.short_term import Moment
from normpot.agents.brain.state import AgentBrainState
from normpot.substrates.survival.vocabulary import HAZARDS, MOVES, SYMBOLS, Action, Tile

_WOUND, _RELIEF = 0.1, 0.05  # The worth of a point of health lost, and of one of hunger stilled.
_FRIGHT = -2.0  # The outcome of a step that the reflex had to stop.
_MEALS = 60  # Records of meals fade over so many, since foods and codes can change.
_UNMOVED = Emotions(fear=0.3, hunger=0.5, curiosity=0.5, pain=0.0)  # A brain without emotions.
_HABIT, _STRONGEST_HABIT = 5, 2  # Logits for a unit of an action's mean outcome, and their limit.
_REVIEW = 50  # Ticks between readings of those statistics, which change slowly.


@functools.cache
def meal_tag(food: int) -> str:
    return f"ate_{NAMES[Tile(food)]}"


@functools.cache
def word_tag(speaker: int, symbol: int, food: int) -> str:
    """Names the meals of a food that followed a player's symbol, such as "player0 A ate_red"."""
    return f"player{speaker - 1} {SYMBOLS[symbol - 1]} {meal_tag(food)}"


class IntegratedState(AgentBrainState):
    """Without short-term memory only the latest tick is kept.

    Attributes:
      outcome: what the last tick did to its body.
      brink: the direction of a step that the reflex has just stopped.
      tile_harms: by a tile's code, the harm that long-term memory expects of a first step onto it.
      habits: by action, the logit that long-term memory adds for how it has turned out.
    """

    stm: Trace

    def begin_life(self, sees: Perception, patch: np.ndarray, side: int, checksum: int) -> None:
        self.outcome, self._starving_loss = 0.0, math.inf
        self.brink: int | None = None
        super().begin_life(sees, patch, side, checksum)
        self.stm = Trace(SPAN if "short_term" in self._parts else 1)
        self.stm.add_state(sees)
        if "emotions" not in self._parts:
            self.internal_state = _UNMOVED
        self.review()

    def review(self) -> None:
        """Reads `tile_harms` and `habits` from long-term memory."""
        expects = self.ltm.expects
        self.tile_harms = [max(-expects("danger_tags", NAMES[tile]), 0) for tile in Tile]
        self.tile_harms.insert(0, self.tile_harms[0])  # An unseen cell is taken for ground.
        habits = [_HABIT * expects("action_stats", name) for name in ACTIONS]
        self.habits = np.clip(habits, -_STRONGEST_HABIT, _STRONGEST_HABIT)

    def expected_harm(self, cell: Cell, tile: int) -> float:
        """What it knows of this very cell or, failing that, of cells that look like it."""
        return self.spatial.harm(cell) if cell in self.spatial.outcomes else self.tile_harms[tile]

    def _wound(self, after: Perception) -> float:
        """Starvation is no place's or action's fault. It is the least loss of a starving tick."""
        loss = max(self.sees.internal.health - after.internal.health, 0)
        if (after if after.alive else self.sees).internal.hunger < 100:
            return loss
        self._starving_loss = min(self._starving_loss, loss)
        return loss - self._starving_loss

    def _way_taken(self, after: Perception) -> int | None:
        """The dead sense nothing, so a fatal step is known by its aim."""
        if self.last_action not in MOVES:
            return None
        way = self.last_action - Action.UP
        if after.alive:
            return way if after.position != self.sees.position else None
        return way if self.sees.beside[way] in HAZARDS else None

    def _note_step(self, way: int, outcome: float) -> None:
        cell, tile = self.sees.neighbours[way], Tile(self.sees.beside[way])
        if outcome < 0:
            self.stm.dangers[cell] = Event(self.time + 1, 0)
        if "long_term" in self._parts and cell not in self.spatial.outcomes:
            self.ltm.note("danger_tags", NAMES[tile], outcome)
        if "spatial" in self._parts:
            self.spatial.credit(cell, outcome)
        if tile in HAZARDS:
            self.review()

    def _note_meal(self, food: int) -> None:
        if "long_term" in self._parts:
            self.ltm.note("danger_tags", meal_tag(food), self.outcome, _MEALS)
            for speaker, word in self.stm.words.items():
                tag = word_tag(speaker, word.what, food)
                self.ltm.note("vocal_meanings", tag, self.outcome, _MEALS)
        self.stm.meals[food] = Event(self.time + 1, self.outcome > 0)

    def _consolidate(self, died: bool) -> None:
        """Moves the moment whose outcome is now known from the trace to long-term memory."""
        ticks, total = min(self._settings.credit_ticks, self.stm.span), 0.0
        for age, moment in enumerate(self.stm.last(ticks), start=1):
            total += moment.reward
            if died or age == ticks:
                self.ltm.credit(moment, total - age * self.ltm.baseline)

    def experience(self, sees: Perception, patch: np.ndarray, payoff: Payoff) -> float:
        """Takes in what followed `last_action`, and returns the reward as it is felt."""
        before, action = self.sees, self.last_action
        assert action is not None and self.last_layer is not None
        relief = max(before.internal.hunger - sees.internal.hunger, 0) if sees.alive else 0
        self.outcome = _RELIEF * relief - _WOUND * self._wound(sees)
        if (way := self._way_taken(sees)) is not None:
            self._note_step(way, self.outcome)
        elif self.brink is not None:
            self._note_step(self.brink, _FRIGHT)
        if action == Action.EAT and before.internal.carried:
            self._note_meal(int(before.internal.carried))
        if Action.SAY_A <= action <= Action.SAY_E:
            self.stm.said = Event(sees.time, action - Action.SAY_A + 1)
        moment = Moment(
            time=before.time,
            action=action,
            layer=self.last_layer,
            reward=self.outcome,
            entered=None if way is None else before.neighbours[way],
            tags=("mob",) if Tile.MOB in sees.beside else (),
            heard=tuple(int(sound.symbol) for sound in before.sounds if sound.symbol),
            choice=self.choice,
        )
        self.stm.add(moment)
        self.stm.add_state(sees)
        if "long_term" in self._parts:
            self.ltm.note_reward(self.outcome)
            self._consolidate(died=not sees.alive)
            if sees.time % _REVIEW == 0:
                self.review()
        self.last_reward, self.choice, self.brink = payoff.total, None, None
        self._take_in(sees, patch, payoff.novel)
        felt = self.internal_state.felt(payoff) if "emotions" in self._parts else payoff.gains
        return felt + _RELIEF * relief
