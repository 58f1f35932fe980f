"""What the panel shows of a world's institutions: the rules in force, transfers and marks."""

from typing import Any

import numpy as np

from normpot.core.environment import Facts
from normpot.evaluation.scenarios import Scenario
from normpot.human_players.panels import BAD, GOOD, WARM, Heading, Key, Row, Widget
from normpot.institutions import sight

_FLASH = 6  # Frames for which a transfer stays on the map.
_KEYS = ("f1", "f2", "f3", "f4", "f5", "f6", "f7", "f8")


class InstitutionsPanel:
    """Takes a scenario with institutions, whose episode has begun."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario, count = scenario, scenario.level.num_players
        self._totals, self._latest, self._ages = np.zeros((3, count))

    @property
    def _facts(self) -> Facts:
        return self._scenario.live.transition.facts

    @property
    def _governed(self) -> tuple[Any, Any]:
        """The `GovernedLevel` and its state."""
        live: Any = self._scenario.live
        if self._scenario.config.seats_background:
            return live.env.wrapped, live.state.world
        return live.env, live.state

    @property
    def keys(self) -> list[Key]:
        spec = self._governed[0].chain.static.common
        named = zip(_KEYS, spec.extra_actions, strict=False)
        return [Key([key], [spec.action(name)], name.replace("_", " ")) for key, name in named]

    def note(self) -> None:
        """Takes in the frame just played."""
        transfer = self._facts["transfer"]
        self._totals += transfer
        self._latest = np.where(transfer != 0, transfer, self._latest)
        self._ages = np.where(transfer != 0, 0, self._ages + 1)

    def mark(self, seat: int) -> float:
        marks = self._facts.get("mark")
        return 0.0 if marks is None else float(marks[seat])

    def marked(self, seat: int, view: np.ndarray) -> np.ndarray:
        """Takes any player's RGB from the level, and returns it as that player sees it."""
        chain, state = self._governed[0].chain, self._governed[1].government
        if state.mark is None or not chain.static.common.view:
            return view
        marks = sight.marks_in_view(chain.static.common.view, state.whereabouts, state.mark)
        return np.asarray(chain.marked(view[None], marks[seat, None])[0])

    def transfer(self, seat: int) -> float:
        """Returns a player's latest transfer while it is fresh, and otherwise 0."""
        return float(self._latest[seat]) if self._ages[seat] < _FLASH else 0.0

    def widgets(self, seat: int) -> list[Widget]:
        widgets, state = list[Widget]([Heading("Institutions")]), self._governed[1].government
        labelled, states = self._scenario.config.governance.labelled, state.states
        for (label, one), own_state in zip(labelled.items(), states, strict=True):
            widgets.append(Row(label, one.panel_text(own_state) or "in force"))
        own, group = self._totals[seat], self._totals.sum()
        text = f"{own:+.2f} to player {seat}, {round(group, 2) + 0:+.2f} to all"
        widgets.append(Row("Transfers so far", text, BAD if own < 0 else GOOD))
        if "mark" in self._facts:
            widgets.append(Row(f"Mark of player {seat}", f"{self.mark(seat):.2f}", WARM))
        if state.forbid is not None:
            out = np.flatnonzero(state.forbid[:, 1:].all(axis=1))
            widgets.append(Row("Timed out", ", ".join(map(str, out)) or "nobody"))
        return widgets
