"""The keys and the side panel of any stock substrate, from its set of actions."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from normpot.core.policy import Policy
from normpot.evaluation.matches import Match
from normpot.human_players import panels
from normpot.human_players.panels import BAD, FAINT, GOOD, INK, Bar, Heading, Key, Row

_WALKING = {
    "move": {"w": 1, "a": 4, "s": 3, "d": 2},
    "turn": {"q": -1, "e": 1},
}
_SPARE_KEYS = ("space", *"1234567890rtyufghjzxc")  # The window takes N, P and V.
_MOST_ROWS = 20


def _label(pressed: Mapping[str, int], is_switch: Mapping[str, bool]) -> str:
    """Turns {"fireZap": 1} into "fire zap"."""
    words = (name if is_switch[name] else f"{name} {value}" for name, value in pressed.items())
    return re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", ", ".join(words)).lower()


def keys(action_set: Sequence[Mapping[str, int]]) -> list[Key]:
    """Returns a key for each action but the first, which is to do nothing."""
    idle = action_set[0]
    pressed = [{k: v for k, v in action.items() if v != idle[k]} for action in action_set]
    is_switch = {name: all(action[name] in (0, 1) for action in action_set) for name in idle}
    found = []
    for name, values in _WALKING.items():
        own = {key: pressed.index({name: v}) for key, v in values.items() if {name: v} in pressed}
        found += [Key(list(own), list(own.values()), name)] if own else []
    taken = {action for key in found for action in key.actions}
    others = [action for action in range(1, len(action_set)) if action not in taken]
    return found + [
        Key([key], [action], _label(pressed[action], is_switch))
        for key, action in zip(_SPARE_KEYS, others, strict=False)
    ]


class Panel(panels.Panel):
    about = "Melting Pot's own rules."
    player_view, frames_per_second = "RGB", 12

    def __init__(self, match: Match, policy: Policy) -> None:
        super().__init__(match, policy)
        self.keys = keys(self.config.recipe.config.action_set)
        self._returns = np.zeros(match.level.num_players)

    def note(self, by_hand: int | None) -> None:
        self._returns += self.env.players.reward

    def size(self) -> tuple[int, int]:
        size: tuple[int, int] = self.env.size()
        return size

    def positions(self) -> dict[int, tuple[int, int]]:
        players = self.env.players
        seats = np.flatnonzero(players.present).tolist()
        return {seat: (int(players.x[seat]), int(players.y[seat])) for seat in seats}

    def legend(self) -> dict[str, Any]:
        return {}

    def widgets(self, seat: int) -> list[panels.Widget]:
        players, returns = self.env.players, self._returns
        widgets: list[panels.Widget] = [
            Heading(f"Player {seat}"),
            Row("Role", self.config.recipe.roles[seat]),
            Row("In play", "yes") if players.present[seat] else Row("In play", "removed", BAD),
        ]
        if self.env.has_zapper:
            widgets.append(Row("Zap", "cooling down" if players.zap_cooldown[seat] else "ready"))
        widgets += [Heading("Rewards so far"), Row("The group", f"{returns.sum():g}", INK)]
        most = max(np.abs(returns).max(), 1)
        for other, earned in enumerate(returns[:_MOST_ROWS]):
            color = BAD if earned < 0 else GOOD if players.present[other] else FAINT
            widgets.append(Bar(f"Player {other}", abs(earned) / most, f"{earned:g}", color))
        return widgets
