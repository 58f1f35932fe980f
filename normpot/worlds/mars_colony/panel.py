"""Mars Colony's keys and side panel. The inspector shows the truth, which colonists never see."""

import collections
from typing import Any

from normpot.agents.colonists.team import Colonists
from normpot.core import tallies
from normpot.core.measures import Played
from normpot.core.policy import Policy
from normpot.evaluation.matches import Match
from normpot.human_players import panels
from normpot.human_players.panels import BAD, COOL, GOOD, INK, WARM, Bar, Chart, Heading, Key, Row
from normpot.substrates.mars_colony import looks, vocabulary
from normpot.substrates.mars_colony.vocabulary import Body, Colonist, Role, Speech, action
from normpot.worlds.mars_colony import measures

_CHARTED = ("trust_honest", "trust_parasites", "precision", "recall")
_MOST_POINTS = 400


def _names(identities: list[int], most: int = 5) -> str:
    more = f" +{len(identities) - most}" * (len(identities) > most)
    return " ".join(f"#{identity}" for identity in identities[:most]) + more or "nobody"


def _role(code: float) -> str:
    return Role(int(code)).name.lower()


class Panel(panels.Panel):
    about = (
        "Colonists work and trade. Some are thieves in disguise, and each must learn whom to trust."
    )
    keys = (
        Key("wasd", (Body.UP, Body.LEFT, Body.DOWN, Body.RIGHT), "move"),
        *(Key(["space"], [Body.USE], "eat, breathe, queue"), Key("e", [Body.WORK], "work")),
        Key("t", [action(trade=True)], "trade", "trade"),
        Key("r", [action(speech=Speech.PROPOSE)], "warn", "speech"),
        Key(
            "yx",
            [action(speech=s) for s in (Speech.ACCEPT, Speech.REJECT)],
            "accept, reject",
            "speech",
        ),
    )
    frames_per_second = 12

    def __init__(self, match: Match, policy: Policy) -> None:
        super().__init__(match, policy)
        self._messages = collections.deque[Row](maxlen=3)
        self._history: list[tallies.Metrics] = []
        self._interval = 5
        self.note(None)

    def note(self, by_hand: int | None) -> None:
        self._by_hand = by_hand
        rows = self.match.level.read("STATE.ROSTER").reshape(self.config.max_colony_size, -1)
        self._seated = {seat: Colonist.of(row) for seat, row in enumerate(rows.tolist()) if row[0]}
        for message in self.env.messages():
            kind = message.performative.removesuffix("-proposal")
            said = f'{kind} "{message.content}" to {_names(list(message.receivers), 1)}'
            self._messages.appendleft(Row(f"cycle {self.match.frame}: #{message.sender}", said))
        if self.match.frame % self._interval == 0:
            self._history.append(
                tallies.overall(
                    [measures.measure(Played(self.config, {}, self.env, self.match.actor))],
                    _CHARTED,
                )
            )
            if len(self._history) > _MOST_POINTS:
                self._history, self._interval = self._history[::2], 2 * self._interval

    def size(self) -> tuple[int, int]:
        return vocabulary.SIDE, vocabulary.SIDE

    def positions(self) -> dict[int, tuple[int, int]]:
        return {seat: (one.x, one.y) for seat, one in self._seated.items()}

    def legend(self) -> dict[str, Any]:
        sprites, ground = looks.colonist(), looks.GROUND
        places = ("dome", "greenhouse", "generator", "med_bay", "wasteland", "mine", "landing_pad")
        return (
            {_role(role): sprites[f"role{role.value}"] for role in vocabulary.HONEST}
            | {place.replace("_", " "): ground[place] for place in places}
            | {"mine": looks.layers()["lowerPhysical"]["mine_sign"]}
            | {"storm, or a busy med bay": looks.ORANGE, "broken generator": looks.RED}
        )

    def _mind(self, seat: int, identity: int) -> list[panels.Widget]:
        team = self.match.actor
        if seat not in self.match.focal:
            return [Row("State", "it plays in the background")]
        if not isinstance(team, Colonists):
            return [Row("State", "its policy has no mind to show")]
        presented = {one.identity: one.presented for one in self._seated.values()}
        mind, table = team.minds[identity], team.learner.opinions_of(identity, presented)
        ranked = sorted(table, key=lambda other: table[other].trust)
        return [
            Row("State", "you decide" if seat == self._by_hand else mind.state.replace("_", " ")),
            Row("Trusts", _names([one for one in ranked[::-1] if table[one].trust > 0], 4), GOOD),
            Row("Distrusts", _names([one for one in ranked if table[one].trust < 0], 4), BAD),
        ]

    def _inspector(self, seat: int) -> list[panels.Widget]:
        if not (one := self._seated.get(seat)):
            return [Heading(f"Slot {seat} is empty")]
        places = vocabulary.FACILITIES | dict(reversed(vocabulary.ZONES.items()))
        place = next(name for name, area in places.items() if area.holds(one.x, one.y))
        disguise = f", posing as {_role(one.presented)}" * (one.role != one.presented)
        partner, shown = self.env.stacked()["PARTNER"][seat]
        vitals = {
            "Oxygen": (one.oxygen, COOL),
            "Energy": (one.energy, WARM),
            "Health": (one.health, GOOD),
        }
        return [
            Heading(f"Player {seat} is colonist #{one.identity}"),
            Row("Role", _role(one.role) + disguise, BAD if disguise else INK),
            Row("Location", f"{place.replace('_', ' ')} ({one.x}, {one.y})"),
            *(Bar(name, level / 100, f"{level:.0f}", ink) for name, (level, ink) in vitals.items()),
            Row("Happiness, raw, age", f"{one.happiness:g}, {one.raw}, {one.age:,}"),
            Row("Meets", f"#{partner:.0f}, seemingly {_role(shown)}" if partner else "nobody"),
            *self._mind(seat, one.identity),
        ]

    def _chart(self, low: float, **lines: tuple[str, Any]) -> Chart:
        shown = {
            label: (ink, [at[key] for at in self._history]) for key, (label, ink) in lines.items()
        }
        return Chart(shown, low, 1)

    def widgets(self, seat: int) -> list[panels.Widget]:
        totals = self.env.totals()
        return [
            *self._inspector(seat),
            Heading("The colony"),
            Row(
                "So far", "trades {trades:,}, thefts {thefts:,}, deaths {deaths:,}".format(**totals)
            ),
            Row("Med-bay queue", _names(self.env.queue())),
            self._chart(
                -1,
                trust_honest=("trust in the honest", GOOD),
                trust_parasites=("in parasites", BAD),
            ),
            self._chart(0, precision=("precision", COOL), recall=("recall", WARM)),
            Heading("Messages"),
            *self._messages,
        ]
