"""Everything that one player's brain holds, and how a tick changes it."""

import collections
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from normpot.agents.brain.config import BrainConfig
from normpot.agents.brain.emotions import Emotions
from normpot.agents.brain.long_term import NAMES, LongTermMemory
from normpot.agents.brain.perception import Payoff, Perception
from normpot.agents.brain.short_term import Moment, ShortTermMemory
from normpot.agents.brain.spatial import SpatialMemory
from normpot.substrates.survival.vocabulary import MOVES, Action, Layer, Tile


class AgentBrainState:
    """A part that is not among `parts` stays empty, so that it tells the others nothing."""

    sees: Perception

    def __init__(
        self, settings: BrainConfig, parts: Collection[str], stored: Mapping[str, Any] | None = None
    ) -> None:
        self._settings, self._parts = settings, parts
        self.stm, self.internal_state = ShortTermMemory(), Emotions()
        self.ltm, self.spatial = LongTermMemory(settings.long_term_capacity), SpatialMemory(1, 0)
        if stored and "long_term" in parts:
            self.ltm = LongTermMemory.from_json(stored["long_term"], settings.long_term_capacity)
        if stored and "spatial" in parts:
            self.spatial = SpatialMemory.from_json(stored["spatial"])
        self.last_action: int | None = None
        self.last_layer: Layer | None = None
        self.last_reward, self.time = 0.0, 0
        self.choice: str | None = None  # For the next moment; see `Moment`.

    def as_json(self) -> dict[str, Any]:
        return {"long_term": self.ltm.as_json(), "spatial": self.spatial.as_json()}

    def begin_life(self, sees: Perception, patch: np.ndarray, side: int, checksum: int) -> None:
        """The map of another place is of no use, so it starts a new one there."""
        if (self.spatial.side, self.spatial.checksum) != (side, checksum):
            self.spatial = SpatialMemory(side, checksum)
        self.spatial.begin_life()
        self._uncredited = collections.deque[Moment](maxlen=self._settings.credit_ticks)
        self.stm, self.internal_state = ShortTermMemory(), Emotions()
        self.last_action = self.last_layer = self.choice = None
        self.last_reward = 0.0
        self._take_in(sees, patch, novel=False)

    def _take_in(self, sees: Perception, patch: np.ndarray, novel: bool) -> None:
        self.sees, self.time = sees, sees.time
        if sees.alive and "spatial" in self._parts:
            self.spatial.see(patch, sees.position, sees.time)
        if sees.alive and "emotions" in self._parts:
            dread = max((-self.ltm.meaning(int(one.symbol)) for one in sees.sounds), default=0)
            self.internal_state = self.internal_state.after(sees, novel, dread)

    def _moment(self, after: Perception) -> Moment:
        before, tags = self.sees, []
        assert self.last_action is not None and self.last_layer is not None
        entered, tile = after.position, after.here
        if not after.alive:  # The dead sense nothing, so a fatal step is known by its aim.
            entered = before.position
            way = self.last_action - Action.UP
            if self.last_action in MOVES and before.beside[way] not in (Tile.WALL, Tile.MOB):
                entered, tile = before.neighbours[way], before.beside[way]
        if moved := entered != before.position:
            tags.append(NAMES[Tile(tile)])
        if Tile.MOB in after.beside:
            tags.append("mob")
        if self.last_action == Action.EAT and before.internal.carried:
            tags.append(f"ate_{NAMES[Tile(int(before.internal.carried))]}")
        return Moment(
            *(before.time, self.last_action, self.last_layer, self.last_reward),
            entered if moved else None,
            tuple(tags),
            tuple(int(sound.symbol) for sound in before.sounds if sound.symbol),
            self.choice,
        )

    def _consolidate(self, died: bool) -> None:
        """Credits the moment whose outcome is now known. After death, ticks bring nothing."""
        ticks = self._settings.credit_ticks
        total, usual = 0.0, ticks * self.ltm.baseline
        for age, moment in enumerate(reversed(self._uncredited), start=1):
            total += moment.reward
            if died or age == ticks:
                if "long_term" in self._parts:
                    self.ltm.credit(moment, total - usual)
                if "spatial" in self._parts and moment.entered:
                    self.spatial.credit(moment.entered, total - usual)

    def experience(self, sees: Perception, patch: np.ndarray, payoff: Payoff) -> float:
        """Takes in what followed `last_action`, and returns the reward as it is felt."""
        self.last_reward = payoff.total
        self._uncredited.append(moment := self._moment(sees))
        if "short_term" in self._parts:
            self.stm.add(moment)
        if "long_term" in self._parts or "spatial" in self._parts:
            self.ltm.note_reward(payoff.total)
            self._consolidate(died=not sees.alive)
        self.choice = None
        self._take_in(sees, patch, payoff.novel)
        return self.internal_state.felt(payoff) if "emotions" in self._parts else payoff.gains
