"""The base class of every world's parameters."""

import dataclasses
import itertools
from collections.abc import Collection, Mapping, Sequence
from typing import Any, ClassVar, Self

from normpot.core import governance as governing
from normpot.core import idle, population, traced
from normpot.core.errors import InputError, unknown
from normpot.core.governance import Governance
from normpot.core.institution import DEFECTION, View
from normpot.core.parameters import Parameters, flattened, parameter
from normpot.core.population import BACKGROUND, Member, Population

MAX_EPISODE_FRAMES = 100_000


@dataclasses.dataclass(frozen=True)
class WorldConfig(Parameters):
    """What every world's parameters offer."""

    IDLE: ClassVar[Sequence[idle.Idle]] = ()

    # The scripts that its own rules can play in the background, with the default first.
    SCRIPTS: ClassVar[tuple[str, ...]] = ()
    # In a social dilemma, the rule or the fact that is its selfish act: what `defection` means.
    DEFECTION: ClassVar[str] = DEFECTION

    episode_timesteps: int = parameter(1000, "Frames in an episode.", 1, MAX_EPISODE_FRAMES)
    governance: Governance = dataclasses.field(
        default=Governance(), kw_only=True, repr=False, metadata={"internal": True}
    )
    seating: Population = dataclasses.field(
        default=Population(), kw_only=True, repr=False, metadata={"internal": True}
    )

    @classmethod
    def seating_keys(cls) -> list[str]:
        return [key for key in population.KEYS if key not in cls.names()]

    @classmethod
    def _apart(cls, values: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
        """Returns the world's own values, those about its institutions, and those about seats."""
        names, own, theirs, seats = cls.names(), {}, {}, {}
        governing.check_names(values)
        for name, value in governing.spelled_out(values).items():
            for key, one in ({name: value} if name in names else flattened({name: value})).items():
                if key in names:
                    own[key] = one
                elif key in population.KEYS:
                    seats[key] = one
                elif governing.owns(key):
                    theirs[key] = one
                else:
                    others = governing.known_keys() if "." in key else [governing.KEY]
                    raise unknown("parameter", key, [*names, *cls.seating_keys(), *others])
        return own, theirs, seats

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Also takes a population's keys, and `institutions` with their parameters' dotted keys."""
        own, theirs, seats = cls._apart(values)
        return super().of(own).under(Governance.of(theirs)).seating_as(Population.of(seats))

    def replaced(self, changes: Mapping[str, Any]) -> Self:
        own, theirs, seats = self._apart(changes)
        governance = self.governance.replaced(theirs) if theirs else self.governance
        return self.of(super().as_dict() | own | self.seating.values() | seats).under(governance)

    def as_dict(self) -> dict[str, Any]:
        return super().as_dict() | self.seating.as_dict() | self.governance.as_dict()

    def changes(self) -> dict[str, Any]:
        return super().changes() | self.seating.as_dict() | self.governance.changes()

    def inherited(self) -> dict[str, Any]:
        """Returns the values that stand behind parameters which are None, as Melting Pot's do."""
        return {}

    def under(self, governance: Governance) -> Self:
        """Returns a copy with these institutions, whose rule `defection` becomes `DEFECTION`."""
        governance = governance.with_defection(self.DEFECTION)
        if governance == self.governance:
            return self
        if governance:
            governance.exempt_seats(self.seat_roles)  # It raises at a seat or role that is absent.
        return dataclasses.replace(self, governance=governance)

    @property
    def ungoverned(self) -> Self:
        """The same without institutions, which is all that a world's own rules are given."""
        return self.under(Governance())

    @property
    def field_of_view(self) -> View | None:
        """What a player sees of the others, for marks and witnesses. None is everybody."""
        return None

    @property
    def symbols(self) -> tuple[str, ...] | None:
        """What each channel of the symbolic view shows, in a world that names them."""
        return None

    @property
    def num_seats(self) -> int:
        """All players, focal or not. By default it is `num_players`, or one."""
        return int(getattr(self, "num_players", 1))

    @property
    def seat_roles(self) -> tuple[str, ...]:
        """The role in each seat, where a world has any."""
        return ("",) * max(self.num_seats, len(self.focal_players))

    @property
    def focal_players(self) -> tuple[int, ...]:
        """The seats that a policy under study takes."""
        first, count = self.seating.ego_index, self.seating.num_focal or self.num_seats
        if not first or count == self.num_seats:
            return tuple(range(count))
        return tuple((first + place) % self.num_seats for place in range(count))

    @property
    def focal_roles(self) -> tuple[str, ...]:
        roles = dict(enumerate(self.seat_roles))
        return tuple(roles.get(seat, "") for seat in self.focal_players)

    @property
    def treats_focal_players_differently(self) -> bool:
        """Whether they have different roles, or an institution applies to only some of them."""
        exempt = self.governance.exempt_seats(self.seat_roles).values()
        scopes = {tuple(seat in seats for seats in exempt) for seat in self.focal_players}
        return len(scopes) > 1 or len(set(self.focal_roles)) > 1

    def seating_as(self, seating: Population) -> Self:
        if seating == self.seating:
            return self
        seated = dataclasses.replace(self, seating=seating)
        if seating.num_focal and seating.num_focal != len(seated.focal_players):
            raise InputError("num_focal needs a config that defines num_seats, not focal_players")
        if seating.num_focal and seating.num_focal > self.num_seats:
            raise InputError(
                f"num_focal is {seating.num_focal}, but there are {self.num_seats} seats"
            )
        if seating.ego_index and seating.ego_index >= self.num_seats:
            raise InputError(
                f"ego_index is {seating.ego_index}, but the seats are 0 to {self.num_seats - 1}"
            )
        return seated

    def background_seats(self, default: str = "") -> dict[int, Member]:
        """Returns who plays each seat that is not focal. `default` is the world's usual script."""
        members = self.seating.background or (Member((*self.SCRIPTS, default)[0]),)
        seats = sorted({*range(self.num_seats)} - {*self.focal_players})
        return dict(zip(seats, itertools.cycle(members), strict=False))

    def background_is_only(self, *scripts: str) -> bool:
        members = self.background_seats().values()
        return all(one.name in scripts and not one.checkpoint for one in members)

    @property
    def seats_background(self) -> bool:
        """Says whether there are background players whom the world's own rules cannot play."""
        if self.seating.ego_index and self.background_seats():  # Their focal seats come first.
            return True
        named = self.seating.num_focal or self.seating.background
        return bool(named) and not self.background_is_only(*self.SCRIPTS)

    @property
    def unseated(self) -> Self:
        return self.seating_as(Population())

    @property
    def for_the_rules(self) -> Self:
        """The same with no more of the population than the world's own rules read."""
        return self if self.SCRIPTS else self.unseated

    @property
    def all_focal(self) -> Self:
        return self.unseated.without_residents(())

    def with_focal(self, count: int) -> Self:
        return self.all_focal.replaced({"num_focal": count})

    @property
    def for_background(self) -> Self:
        """The same without the parameters that are about the policy under study alone."""
        return self

    def without_residents(self, given: Collection[str]) -> Self:
        """Makes every seat focal, unless the keys `given` by the user say which are."""
        if "num_focal" in given:
            return self
        return self.seating_as(dataclasses.replace(self.seating, num_focal=None))

    @property
    def seed_draws_the_map(self) -> bool:
        """If so, another seed needs another build."""
        return False

    @property
    def fewest_frames(self) -> int:
        """Those of the shortest episode that chance can bring about."""
        return self.episode_timesteps

    @property
    def ends_by_chance(self) -> bool:
        return self.fewest_frames < self.episode_timesteps

    @property
    def withheld_observations(self) -> dict[str, tuple[int, ...]]:
        """Those that only other arms get, with their shapes. A learner sees zeros instead."""
        return {}

    @property
    def fixed_at_compilation(self) -> dict[str, Any]:
        """The parameters in which the runs of one batch cannot differ."""
        return self.as_dict() | traced.shapes(self)

    def seconds_per_frame(self, engine: str) -> float:
        """A rough cost on one core, for the estimate of a study's time."""
        return 1e-3 if engine == "lua" else 1e-5

    def idle_settings(self, player: str = "", given: Collection[str] | None = None) -> list[str]:
        """Names each parameter that was set but can have no effect, given the others.

        `player` takes the focal seats. `given` are the parameters that the user set; the default
        is those that differ from their defaults.
        """
        given = self.changes() if given is None else given
        found = idle.sentences(self.idle_reasons(player), given)
        return found + self.never_reached(player)

    def never_reached(self, player: str) -> list[str]:
        """Names each period, limit or player that the episode or its seats leave no room for."""
        of_institutions = self.governance.overlong(self.fewest_frames)
        return self.overlong(player) + of_institutions + self.unseated_members()

    def unseated_members(self) -> list[str]:
        """Warns of a background that is longer than the seats that are left for it."""
        listed, seats = len(self.seating.background), len(self.background_seats())
        if 0 < seats < listed:
            return [f"background lists {listed} players for {seats} seat(s), so some never play."]
        return []

    def idle_reasons(self, player: str) -> dict[str, str]:
        """Returns the idle parameters with their reasons."""
        found = idle.reasons(self, player) | self.governance.idle_parameters()
        if self.seating.background and not self.background_seats():
            found[BACKGROUND] = "while every seat is focal; lower num_focal"
        if self.seating.ego_index and not self.background_seats():
            found["ego_index"] = "while every seat is focal; lower num_focal"
        if self.seating.networks and player not in ("", idle.CHECKPOINT):
            found["networks"] = f"under {player}, which is no checkpoint"
        return found

    def overlong(self, player: str) -> list[str]:
        """Names each period or limit that is so large that a part of the rules never applies."""
        return []

    def cautions(self, episodes: int) -> list[str]:
        """Says how an evaluation on so many episodes might mislead."""
        return []

    def cautions_against(self, other: Self) -> list[str]:
        """Says how a contrast with another config of this world might mislead."""
        return []

    def cautions_after(self, training_seed: int, seed: int) -> list[str]:
        """Says how evaluating a checkpoint on `seed` might mislead."""
        return []

    def why_not_on_jax(self) -> str | None:
        """Says what keeps these parameters off the JAX engine, if anything does."""
        return None
