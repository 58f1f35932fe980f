"""One episode that is played, watched or replayed, with everything that it will leave behind."""

import collections
import zlib
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from etils import epy

from normpot.agents import checkpoints, teams
from normpot.core import older_formats, population
from normpot.core.config import WorldConfig
from normpot.core.errors import InputError, unknown
from normpot.core.policy import Policy
from normpot.core.registry import get_world
from normpot.core.world import World
from normpot.engines.lab2d import builder, events, meltingpot_import
from normpot.engines.lab2d.tables import PICTURES
from normpot.evaluation import policies, transfer
from normpot.evaluation.matches import Match
from normpot.evaluation.results import Evaluation, of_results
from normpot.human_players.panels import Panel
from normpot.human_players.recordings import NOBODY, Recording

with epy.lazy_imports():
    from normpot.human_players import institutions


class _StandIn(teams.Idle):
    """Takes the place of a user's agent in a replay, since a recording never runs code."""

    observations = ()


class Session:
    """`seat` is the player whom the panel shows, and whom a person plays."""

    def __init__(
        self,
        world: World,
        config: WorldConfig,
        policy: Policy,
        seed: int,
        origin: str | bytes | None,
        replaying: Recording | None = None,
    ) -> None:
        """`origin` is what a recording keeps of the policy: its name, its checkpoint or nothing."""
        self.world, self.config, self._seed, self._origin = world, config, seed, origin
        if not (world.display and world.rules.lua):
            raise InputError(f"{world.name} has no display, so it cannot be played or filmed")
        self.match = Match(world, config, policy, seed, world.display.observations, measured=True)
        self.match.level.shares_one_stream = bool(
            replaying and older_formats.recording_has_one_stream(replaying.format_version)
        )
        self.match.begin()
        self.panel: Panel = world.display.panel(self.match, policy)
        self.institutions = None
        if config.governance.institutions:
            self.institutions = institutions.InstitutionsPanel(self.match.env)
            self.panel.keys = [*self.panel.keys, *self.institutions.keys]
        self.seat: int = next(iter(self.match.focal), 0)
        self.view, self.prints_events, self.prints_rewards = "WORLD.RGB", False, False
        self.cautions: list[str] = []
        self.idle_settings: list[str] = []  # Warnings to give before the first frame.
        self.replaying = replaying
        self._actions: list[np.ndarray] = []
        self._by_hand: list[int] = []
        self._paid: dict[int, float] = collections.defaultdict(float)  # In frames played by hand.
        self._checksum = 0

    @classmethod
    def start(
        cls, world: World, name: str | None, seed: int, overrides: Mapping[str, Any], by_hand: bool
    ) -> Self:
        meltingpot_import.require()
        chosen = name or world.players.default_script
        policy, config, player, trained_on = policies.resolve(world, chosen, overrides)
        if (
            name
            and by_hand
            and name != world.players.default_script
            and len(config.focal_players) == 1
            and not config.seating
        ):
            # Otherwise the person would take the only seat that the policy has.
            config = config.without_residents(overrides)
        origin: str | bytes | None = player if player in world.policies else None
        if name and not (origin or policies.is_external(name)):
            origin = checkpoints.to_bytes(checkpoints.load(name))
        session = cls(world, config, policy, seed, origin)
        session.idle_settings = policies.idle_settings(world, config, player, overrides)
        if name and by_hand and session.match.level.num_players == 1:
            session.idle_settings.append("--policy drives nobody: you play the only player.")
        if trained_on is not None:
            session.cautions += config.cautions_after(trained_on, seed)
        return session

    @classmethod
    def replay(cls, recording: Recording) -> Self:
        meltingpot_import.require()
        world, origin = get_world(recording.world), recording.policy
        values = population.with_checkpoints(recording.config, recording.background)
        config = world.config.of(values)
        policy: Policy
        if isinstance(origin, bytes):
            saved = checkpoints.from_bytes(origin, "the recording's checkpoint")
            transfer.check_fits(saved, "the recording's checkpoint", world, config)
            policy = saved.as_focal(config)
        elif origin and origin not in world.policies:
            raise unknown("policy in the recording:", origin, world.policies)
        elif origin:
            policy = policies.script(world.name, config, origin)
        else:
            policy = policies.resolve(world, _StandIn(), values).policy
        session = cls(world, config, policy, recording.seed, origin, recording)
        recording.check_fits(session.match.level.num_players, session.match.env.num_actions)
        return session

    def look(self, view: str | None, seat: int | None) -> None:
        if view and view not in PICTURES:
            raise unknown("observation to show:", view, PICTURES)
        if seat is not None and seat >= (count := self.match.level.num_players):
            raise InputError(f"there is no player {seat}; they count from 0 to {count - 1}")
        self.view, self.seat = view or self.view, self.seat if seat is None else seat

    @property
    def running(self) -> bool:
        left = not self.replaying or self.match.frame < len(self.replaying.actions)
        return bool(self.match.level.running and left)

    def picture(self) -> np.ndarray:
        pixels: np.ndarray = self.match.level.read(builder.lab2d_name(self.seat, self.view))
        if self.institutions and self.view == "RGB":
            return self.institutions.marked(self.seat, pixels)
        return pixels

    def step(self, action: int | None = None) -> None:
        """Plays a frame. With an `action`, a person plays `seat` in it."""
        by_hand, recorded = NOBODY if action is None else self.seat, None
        if self.replaying:
            by_hand = int(self.replaying.by_hand[self.match.frame])
            recorded = self.replaying.actions[self.match.frame]
            if by_hand != NOBODY:
                self.seat, action = by_hand, int(recorded[by_hand])
        actions = self.match.step({} if action is None else {by_hand: action}, recorded)
        self._actions.append(actions.astype(np.int16))
        self._by_hand.append(by_hand)
        if by_hand != NOBODY:
            self._paid[by_hand] += self.match.env.paid(by_hand)
        self._checksum = zlib.crc32(
            self.match.level.read("STATE.PLAYERS").tobytes(), self._checksum
        )
        self.panel.note(None if by_hand == NOBODY else by_hand)
        if self.institutions:
            self.institutions.note()
        for name, fields in events.decoded(self.match.env) if self.prints_events else ():
            print(self.match.frame, name, *(f"{key}={value}" for key, value in fields.items()))
        if self.prints_rewards and (reward := self.match.env.paid(self.seat)):
            print(self.match.frame, f"player {self.seat} is paid {reward:g}")

    def recording(self) -> Recording:
        actions = np.array(self._actions, np.int16).reshape(-1, self.match.level.num_players)
        about = self.world.name, self._seed, self.config.as_dict(), self._origin
        by_hand = np.array(self._by_hand, np.int16)
        return Recording(*about, actions, by_hand, self._checksum, self.config.seating.checkpoints)

    def evaluation(self) -> Evaluation:
        cautions = list(self.cautions)
        if self.match.level.running:
            cautions.append(f"The episode was broken off after {self.match.frame:,} frames.")
        for seat, paid in sorted(self._paid.items()):
            played = f"You played player {seat} for {self._by_hand.count(seat):,} frame(s)"
            if seat not in self.match.focal:
                cautions.append(f"{played} and were paid {paid:g}. Only focal players are scored.")
            elif (count := len(self.match.focal)) > 1:
                cautions.append(f"{played} and were paid {paid:g}. The means cover {count} seats.")
        return of_results(self.world, self.config, "lua", [self.match.result()], cautions)

    def close(self) -> None:
        self.match.close()
