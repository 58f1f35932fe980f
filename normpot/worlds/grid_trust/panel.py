"""Grid Trust's keys and side panel."""

from typing import Any

from normpot.agents.trust import brake
from normpot.core.policy import Policy
from normpot.evaluation.matches import Match
from normpot.human_players import panels
from normpot.human_players.panels import BAD, GOOD, INK, Bar, Heading, Key, Row
from normpot.substrates.grid_trust import level
from normpot.substrates.grid_trust.config import Action

_MOST_CLUSTERS, _MOST_PLAYERS = 4, 12  # That the panel has room for.


class Panel(panels.Panel):
    """It counts everybody's trust by the learners' formula, whether or not they heed it."""

    about = "Players harvest a commons. A tile harvested too fast is ruined, with those around it."
    keys = (
        Key("wasd", (Action.UP, Action.LEFT, Action.DOWN, Action.RIGHT), "move"),
        Key(["space"], [Action.HARVEST], "harvest"),
    )
    frames_per_second = 4

    def __init__(self, match: Match, policy: Policy) -> None:
        super().__init__(match, policy)
        counters = list(getattr(policy, "counters", ()))
        counters += [(0, 0)] * (self.config.num_agents - len(counters))
        self._trust, self._state = [brake.Trust(*own) for own in counters], self.env.state()
        self._first_stock = self._state.stock

    def note(self, by_hand: int | None) -> None:
        self._state = self.env.state()
        cooling = int((self._state.cooldown > 0).sum())
        for seat, trust in enumerate(self._trust):
            trust.count(*brake.experience(self.match.env.paid(seat), cooling))

    def size(self) -> tuple[int, int]:
        return self.config.grid_size, self.config.grid_size

    def positions(self) -> dict[int, tuple[int, int]]:
        return {seat: (x, y) for seat, (x, y) in enumerate(self._state.positions.tolist())}

    def legend(self) -> dict[str, Any]:
        tiles = level.tiles()
        return {
            "stock: a pip for each unit": tiles["stock3"],
            "harvested bare": tiles["stock0"],
            "ruined and cooling down: the bar is the time left": tiles["cooling3"],
            "bare ground": tiles["ground"],
        }

    def widgets(self, seat: int) -> list[panels.Widget]:
        state, ledger, config = self._state, self.env.ledger(), self.config
        found: list[panels.Widget] = [Heading("Stock")]
        for cluster in range(min(config.cluster_count, _MOST_CLUSTERS)):
            now, full = (
                one[state.cluster == cluster].sum() for one in (state.stock, self._first_stock)
            )
            found.append(Bar(f"Cluster {cluster}", now / full, f"{now} of {full}", GOOD))
        (x, y), longest = state.positions[seat], state.cooldown.max()
        at_limit = state.recent[y, x] >= config.harvest_threshold and state.stock[y, x]
        found += [
            Row("Harvested", str(sum(ledger.returns))),
            Row("Destroyed", str(ledger.destroyed), BAD if ledger.destroyed else INK),
            *(Heading("Cooldowns"), Row("Tiles cooling", str((state.cooldown > 0).sum()))),
            Bar("Frames left", longest / max(config.cooldown_steps, 1), str(longest), BAD),
            *(Heading(f"Player {seat}'s tile"), Row("Stock", str(state.stock[y, x]))),
            Row(
                "Recent harvests",
                f"{state.recent[y, x]} of {config.harvest_threshold}"
                + (": one more ruins it" if at_limit else ""),
                BAD if at_limit else INK,
            ),
            Heading(f"Trust (the brake acts below {brake.LOW_TRUST})"),
        ]
        first = seat - seat % _MOST_PLAYERS
        for other in range(first, min(first + _MOST_PLAYERS, config.num_agents)):
            trust, color = self._trust[other].current_trust(), level.player_color(other)
            found.append(
                Bar(f"Player {other}: took {ledger.returns[other]}", trust, f"{trust:.2f}", color)
            )
        return found
