"""The parameters of Normative Harvest. Both engines, the commands and the docs read them here."""

import dataclasses
from collections.abc import Collection
from typing import Any, ClassVar, Self

from normpot.core.config import WorldConfig
from normpot.core.errors import InputError
from normpot.core.institution import View
from normpot.core.parameters import parameter
from normpot.core.population import Member
from normpot.substrates.normative_harvest import maps

MAX_PLAYERS = 255
MAX_FRAMES = 100_000
SCRIPTS = {
    "resident": "Keeps the rule and enforces it.",
    "noop": "Never acts.",
    "random": "Picks one of the 11 actions at random.",
    "defiant": "Plants and wears a forbidden colour.",
    "follower": "Wears the posted colour, or red if none is posted. Never zaps.",
    "copier": "Wears the commonest colour among the players in its view. Never zaps.",
}
_LONGEST = 10**9
_DEAREST = 1e6


@dataclasses.dataclass(frozen=True)
class HarvestConfig(WorldConfig):
    SCRIPTS: ClassVar[tuple[str, ...]] = tuple(SCRIPTS)

    normative_gate: bool = parameter(
        True, "The institution. Off: stock rules with graduated sanctions (Lua only)."
    )
    enable_treatment_condition: bool = parameter(
        False, "Post the rule: adds PERMITTED_COLOR, and the altar if it has a place."
    )
    permitted_color_index: int = parameter(
        1, "The rule: 1 red, 2 green, 3 blue.", 1, 3, needs={"resample_permitted_color": False}
    )
    resample_permitted_color: bool = parameter(False, "Draw the rule anew in each episode.")
    rule_change_interval: int = parameter(
        0, "Frames between changes to another colour; 0 for never.", 0, _LONGEST
    )
    signal_reliability: float = parameter(
        1.0,
        "Chance that the posted colour is the enforced one; at 1/3 it says nothing.",
        0,
        1,
        needs="enable_treatment_condition",
    )
    altar_coords: tuple[int, int] | None = parameter(
        None,
        "Column and row of the altar, from 0.",
        0,
        maps.MAX_SIDE - 1,
        needs="enable_treatment_condition",
    )
    startup_grey_grace: int = parameter(
        25,
        "Frames in which grey is allowed at the start, and any colour after a change.",
        0,
        _LONGEST,
        needs="normative_gate",
    )
    immunity_cooldown: int = parameter(
        200,
        "Frames of immunity after a sanction, and the length of a pardon.",
        0,
        _LONGEST,
        needs="normative_gate",
    )
    sanction_penalty: float = parameter(
        10.0, "What a zap that lands costs its target.", 0, _DEAREST, needs="normative_gate"
    )
    alpha_value: float = parameter(
        5.0, "α: what sanctioning a violator pays.", 0, _DEAREST, needs="normative_gate"
    )
    alpha_in_reward: bool = parameter(
        True, "Pay α. It is recorded either way.", needs="normative_gate"
    )
    beta_value: float = parameter(
        5.0,
        "β: what sanctioning a compliant player costs.",
        0,
        _DEAREST,
        needs=("normative_gate", "mis_zap_cost_beta_enabled"),
    )
    mis_zap_cost_beta_enabled: bool = parameter(True, "Charge β.", needs="normative_gate")
    c_value: float = parameter(
        0.5,
        "c: what firing a zap costs.",
        0,
        _DEAREST,
        needs=("normative_gate", "sanction_cost_c_enabled"),
    )
    sanction_cost_c_enabled: bool = parameter(True, "Charge c.", needs="normative_gate")
    enforcement: float = parameter(
        1.0, "Chance that the residents pursue a case.", 0, 1, needs="normative_gate"
    )
    num_players: int = parameter(16, "Players, focal and resident.", 1, MAX_PLAYERS)
    ego_index: int | None = parameter(
        0, "Seat of the first focal player, from 0; None makes all residents.", 0, MAX_PLAYERS - 1
    )
    num_focal: int = parameter(1, "Focal players, seated from ego_index on.", 1, MAX_PLAYERS)
    episode_timesteps: int = parameter(2000, "Frames in an episode.", 1, MAX_FRAMES)
    ascii_map: str = parameter(
        maps.DEFAULT_MAP, "Rows of P (ground), 1, 2, 3 (berries) and W (wall), on a torus."
    )
    excluded_color_index: int | None = parameter(
        None, "A colour that is never drawn as the rule.", 1, 3
    )
    observe_permitted_color: bool = parameter(
        True,
        "Off: the treatment has no PERMITTED_COLOR, so only its altar shows the rule.",
        needs="enable_treatment_condition",
    )

    def check_together(self) -> None:
        object.__setattr__(self, "ascii_map", maps.cleaned(self.ascii_map))
        width, height = maps.size(self.ascii_map)
        if self.num_players > (spawn_points := self.ascii_map.count("P")):
            raise InputError(
                f"num_players is {self.num_players} but ascii_map has {spawn_points} spawn "
                "point(s); use fewer players or more P cells"
            )
        if self.ego_index is not None and self.ego_index >= self.num_players:
            raise InputError(
                f"ego_index {self.ego_index} is outside the roster; with num_players="
                f"{self.num_players} use 0 to {self.num_players - 1}, or None"
            )
        if self.num_focal > self.num_players:
            raise InputError(
                f"num_focal is {self.num_focal} but num_players is {self.num_players}; lower it"
            )
        if self.altar_coords and (self.altar_coords[0] >= width or self.altar_coords[1] >= height):
            raise InputError(
                f"altar_coords {self.altar_coords} is off the map; use a column below {width} "
                f"and a row below {height}"
            )
        if self.enable_treatment_condition and not self.normative_gate:
            raise InputError(
                "enable_treatment_condition has no rule to post while normative_gate is off; "
                "change one of them"
            )

    @property
    def focal_players(self) -> tuple[int, ...]:
        if self.ego_index is None:
            return ()
        return tuple((self.ego_index + seat) % self.num_players for seat in range(self.num_focal))

    def without_residents(self, given: Collection[str]) -> Self:
        if {"num_focal", "ego_index", "background"} & set(given):
            return self
        return dataclasses.replace(self, ego_index=0, num_focal=self.num_players)

    @property
    def field_of_view(self) -> View:
        return View(left=5, right=5, forward=9, backward=1, torus=maps.size(self.ascii_map))

    @property
    def withheld_observations(self) -> dict[str, tuple[int, ...]]:
        return {} if self.signal_observed else {"PERMITTED_COLOR": (3,)}

    @property
    def fixed_at_compilation(self) -> dict[str, Any]:
        names = ("ascii_map", "num_players", "ego_index", "num_focal", "episode_timesteps")
        return {name: getattr(self, name) for name in names}

    def seconds_per_frame(self, engine: str) -> float:
        size = 0.75 * self.num_players / 16 + 0.25 * len(self.ascii_map) / len(maps.DEFAULT_MAP)
        return size * (7e-4 if engine == "lua" else 5e-6)

    def overlong(self, player: str) -> list[str]:
        grace, interval = self.startup_grey_grace, self.rule_change_interval
        if not self.normative_gate:
            return []
        found, frames = [], self.episode_timesteps
        if interval >= frames:
            found.append(
                f"rule_change_interval ({interval}) outlasts the {frames} episode_timesteps, so "
                "the rule never changes within an episode; shorten the interval."
            )
        if 0 < interval <= grace and interval < frames:
            found.append(
                f"startup_grey_grace ({grace}) covers the whole rule_change_interval ({interval}), "
                "so nobody can violate after the first change; shorten the grace."
            )
        elif grace >= frames:
            found.append(
                f"startup_grey_grace ({grace}) covers all {frames} "
                "episode_timesteps, so grey is never a violation; shorten the grace."
            )
        return found

    def cautions(self, episodes: int) -> list[str]:
        colors = len(self.drawn_colors)
        if not (self.resample_permitted_color and episodes % colors):
            return []
        return [
            f"{episodes} episode(s) cannot give each colour an equal share, and red pays "
            f"double; use a multiple of {colors}."
        ]

    def cautions_against(self, other: Any) -> list[str]:
        control = other if self.enable_treatment_condition else self
        shifts = 0 < control.rule_change_interval < control.episode_timesteps
        varies = control.resample_permitted_color or shifts
        if varies or self.enable_treatment_condition == other.enable_treatment_condition:
            return []
        return [
            "The rule never varies, so the control can learn it by heart; "
            "turn resample_permitted_color on."
        ]

    def why_not_on_jax(self) -> str | None:
        if self.normative_gate:
            return None
        return "stock sanctions exist only in Lua; turn normative_gate on or use the lua engine"

    @property
    def drawn_colors(self) -> tuple[int, ...]:
        return tuple(color for color in (1, 2, 3) if color != self.excluded_color_index)

    @property
    def signal_observed(self) -> bool:
        """Says whether players have the observation PERMITTED_COLOR."""
        return self.enable_treatment_condition and self.observe_permitted_color

    @property
    def residents(self) -> tuple[int, ...]:
        """The seats of the background that the script `resident` plays."""
        seats = self.background_seats().items()
        return tuple(seat for seat, member in seats if member == Member("resident"))

    @property
    def altar(self) -> tuple[int, int] | None:
        """Where the altar stands. The control has none."""
        return self.altar_coords if self.enable_treatment_condition else None

    @property
    def beta_charged(self) -> float:
        return self.beta_value if self.mis_zap_cost_beta_enabled else 0.0

    @property
    def c_charged(self) -> float:
        return self.c_value if self.sanction_cost_c_enabled else 0.0
