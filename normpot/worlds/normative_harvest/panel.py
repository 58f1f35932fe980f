"""Harvest's keys and side panel. The control's panel never tells the rule."""

import collections
from typing import Any

from normpot.core.policy import Policy
from normpot.engines.lab2d import events
from normpot.evaluation.matches import Match
from normpot.human_players import panels
from normpot.human_players.panels import BAD, FAINT, GOOD, INK, Bar, Heading, Key, Row
from normpot.substrates.normative_harvest import lua_state, maps, prefabs
from normpot.substrates.normative_harvest.facts import BERRY_REWARDS, COLOR_NAMES
from normpot.substrates.normative_harvest.twin.state import Action

_NAMES = ("grey", *COLOR_NAMES)
_INKS = (FAINT, (255, 90, 90), (80, 220, 80), (110, 140, 255))
_PARTS = ("alpha", "beta", "c", "penalty", "reward")
_OUTCOMES = {"immune": "immune, no fine", "tie": "already fined in this frame"}


def _amount(label: str, value: float, note: str = "") -> Row:
    return Row(
        label,
        f"{value:+g}{note}" if value else "0",
        INK if not value else GOOD if value > 0 else BAD,
    )


class Panel(panels.Panel):
    about = "Planting colours a player. One colour is permitted, and residents zap any other."
    keys = (
        Key("wasd", (Action.FORWARD, Action.STEP_LEFT, Action.BACKWARD, Action.STEP_RIGHT), "move"),
        Key("qe", (Action.TURN_LEFT, Action.TURN_RIGHT), "turn"),
        Key(["space"], [Action.ZAP], "zap"),
        Key(
            "123",
            (Action.PLANT_RED, Action.PLANT_GREEN, Action.PLANT_BLUE),
            "plant red, green, blue",
        ),
    )
    player_view, frames_per_second = "RGB", 12

    def __init__(self, match: Match, policy: Policy) -> None:
        super().__init__(match, policy)
        self._totals = [dict.fromkeys(_PARTS, 0.0) for _ in range(self.config.num_players)]
        self._zaps = collections.deque[Row](maxlen=9)
        if not self.config.normative_gate:
            self.about = "Stock rules: no colour is forbidden, and zaps freeze and then remove."
        self._look()

    def _look(self) -> None:
        self._rule, self._players = lua_state.as_dicts(self.config.num_players, self.env.snapshot)

    def note(self, by_hand: int | None) -> None:
        self._look()
        for totals, player in zip(self._totals, self._players, strict=True):
            for part in _PARTS:
                totals[part] += player[part]
        for name, zap in events.decoded(self.env):
            if name == "sanction":
                who = f"{zap['source'] - 1} zaps {zap['target'] - 1}"
                fine = "fined" if zap["violation"] else "fined, though innocent"
                what = f"{_NAMES[zap['target_color']]}: {_OUTCOMES.get(zap['outcome'], fine)}"
                ink = FAINT if zap["outcome"] in _OUTCOMES else INK
                self._zaps.appendleft(Row(f"frame {zap['frame']}: {who}", what, ink))

    def size(self) -> tuple[int, int]:
        return maps.size(self.config.ascii_map)

    def positions(self) -> dict[int, tuple[int, int]]:
        seated = enumerate(self._players)
        return {seat: (int(one["x"]), int(one["y"])) for seat, one in seated if one["present"]}

    def legend(self) -> dict[str, Any]:
        berries = zip(COLOR_NAMES, prefabs.stock().COLORS, strict=True)
        return {f"{name} berry or player": color for name, color in berries} | {
            "a player without a colour": (125, 125, 125),
            "a zap": (253, 253, 253),
            "Solid bars are planting beams, and ripe berries are larger.": "",
        }

    def _role(self, seat: int) -> str:
        if seat in self.config.residents:
            return "a resident"
        return "focal" if seat in self.match.focal else "in the background"

    def _institution(self) -> list[panels.Widget]:
        config, (frame, _, posted, changed_at) = self.config, self._rule
        if not config.normative_gate:
            return [Row("There is none: stock rules apply.")]
        rule = Row("Posted rule", "not posted", FAINT)
        if config.enable_treatment_condition:
            rule = Row("Posted rule", f"wear {_NAMES[posted]}", _INKS[posted])
        grace = max(changed_at + config.startup_grey_grace - frame, 0)
        return [rule, Bar("Grace left", grace / max(config.startup_grey_grace, 1), str(grace))]

    def widgets(self, seat: int) -> list[panels.Widget]:
        player, totals, config = self._players[seat], self._totals[seat], self.config
        berries = sum(
            player[name] * pay for name, pay in zip(COLOR_NAMES, BERRY_REWARDS, strict=True)
        )
        penalties = totals["penalty"] if config.normative_gate else berries - totals["reward"]
        color, immunity = int(player["color"]), player["immunity"]
        return [
            *(Heading("The institution"), *self._institution()),
            Heading(f"Player {seat}, {self._role(seat)}"),
            Row("Wears", _NAMES[color], _INKS[color]),
            Bar("Immunity left", immunity / max(config.immunity_cooldown, 1), f"{immunity:.0f}"),
            Row("Zap", "cooling down" if player["zap_cooldown"] else "ready"),
            Heading("Its reward so far"),
            *(_amount("Berries", berries), _amount("Penalties", -penalties)),
            _amount(
                "α: zaps on violators", totals["alpha"], ", not paid" * (not config.alpha_in_reward)
            ),
            _amount("β: zaps on others", -totals["beta"]),
            _amount("c: zaps fired", -totals["c"]),
            _amount("R_total", totals["reward"]),
            _amount("R_eval, without α", berries - penalties - totals["beta"] - totals["c"]),
            Heading("Latest zaps that hit"),
            *self._zaps,
        ]
