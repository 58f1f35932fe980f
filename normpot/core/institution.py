"""What an institution is: a pure function from a frame's facts to pay, bans and marks.

Shapes: P players, A actions.
"""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from normpot.core import plugins
from normpot.core.environment import Array, Facts, State, Trace
from normpot.core.errors import InputError, unknown
from normpot.core.parameters import Parameters, parameter, parsed

DEFECTION = "defection"  # The rule that stands for each dilemma's own selfish act.
_SCOPE = ("seats", "roles")


class View(NamedTuple):
    """The cells that a player sees. It turns with the fact `facing`, where a world has that."""

    left: int
    right: int
    forward: int
    backward: int
    torus: tuple[int, int] | None = None  # The width and height of a map that wraps.

    @classmethod
    def square(cls, radius: int) -> "View":
        return cls(radius, radius, radius, radius)

    @property
    def shape(self) -> tuple[int, int]:
        return self.forward + 1 + self.backward, self.left + 1 + self.right


class Effects(NamedTuple):
    """What an institution does in a frame. It leaves out whatever it never does.

    Attributes:
      transfer: float[P], real pay for each player, or a fine if negative.
      shaping: float[P], which players learn from, and which counts in no result.
      forbid: bool[P, A], the actions that are masked in the next frame.
      mark: float[P], which whoever sees the player also sees, in MARKS and in RGB.
      record: float[P] by name. They are facts for later institutions, and their sums are metrics.
    """

    transfer: Array = None
    shaping: Array = None
    forbid: Array = None
    mark: Array = None
    record: Mapping[str, Array] = {}


@dataclasses.dataclass(frozen=True)
class Spec:
    """What `init` is told. It is constant, and may be kept in the state.

    Attributes:
      num_players: all of them, in the background too.
      num_actions: the world's, and those that institutions add.
      facts: the names of those that `step` will get.
      extra_actions: the names of all institutions' actions, which come after the world's own.
      view: the cells that a player sees. Without one, everybody sees everybody.
      name: this institution's. A second of its kind has `_2` after it.
      exempt: the seats that its `seats` or `roles` leave out.
      kinds: the facts whose columns have names, each with those names.
    """

    num_players: int
    num_actions: int
    facts: tuple[str, ...]
    extra_actions: tuple[str, ...] = ()
    view: View | None = None
    name: str = ""
    exempt: tuple[int, ...] = ()
    kinds: tuple[tuple[str, tuple[str, ...]], ...] = ()

    @property
    def scope(self) -> np.ndarray:
        """bool[P]: the players to whom it applies."""
        return ~np.isin(np.arange(self.num_players), self.exempt)

    def action(self, name: str) -> int:
        """Returns the index of an extra action."""
        return self.num_actions - len(self.extra_actions) + self.extra_actions.index(name)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Institution(Parameters):
    """The base class of everything that pays, fines, forbids or marks players.

    A subclass declares its parameters as annotated fields, and writes `step` in `jax.numpy`.
    Its methods must be pure, with fixed shapes. In them each number among the parameters is an
    array, so that a sweep compiles once. Name in `STATIC` those that must stay Python numbers.
    """

    STATIC: ClassVar[tuple[str, ...]] = ()

    seats: tuple[int, ...] | None = parameter(None, "It applies to these alone, from 0.", 0)
    roles: tuple[str, ...] | None = parameter(None, "Or to the players of these roles.")

    def __init_subclass__(cls) -> None:
        for name in vars(cls).keys() & _SCOPE:  # A constant or a property of its own is no field.
            cls.__annotations__.setdefault(name, ClassVar[Any])

    def __post_init__(self) -> None:
        for field in self.fields():  # So that rule="scarce_apple" is a list of one.
            if isinstance(value := getattr(self, field.name, None), str):
                object.__setattr__(self, field.name, parsed(field.kind, value))
            elif callable(value):
                raise InputError(f"{field.name} takes a registered name, and not the object itself")
        super().__post_init__()
        if len(given := self._given_scope()) > 1:
            raise InputError("give seats or roles, and not both")
        for name, items in given.items():
            if not items:
                raise InputError(f"{name} is empty; list one or more, or give none for everybody")
            object.__setattr__(self, name, tuple(sorted(set(items))))

    def _given_scope(self) -> dict[str, tuple[Any, ...]]:
        """A subclass's own `seats` or `roles` mean whatever it takes them to."""
        own, ours = self.__dataclass_fields__, Institution.__dataclass_fields__
        given = {name: getattr(self, name) for name in _SCOPE if own[name] is ours[name]}
        return {name: items for name, items in given.items() if items is not None}

    def exempt_seats(self, seat_roles: Sequence[str]) -> tuple[int, ...]:
        """Takes the role in each of a world's seats, and returns the seats that it leaves out."""
        given, count = self._given_scope(), len(seat_roles)
        seats, roles = given.get("seats", range(count)), given.get("roles", seat_roles)
        if max(seats) >= count:
            raise InputError(f"seats has {max(seats)}, but the seats are 0 to {count - 1}")
        if "roles" in given and not any(seat_roles):
            raise InputError("this world has no roles; give seats")
        for role in set(roles).difference(seat_roles):
            raise unknown("role among the players:", role, sorted(set(seat_roles)))
        return tuple(k for k, role in enumerate(seat_roles) if k not in seats or role not in roles)

    def traced_names(self) -> set[str]:
        """Returns all parameters but for those in `STATIC`, and the seats that it applies to."""
        return set(self.names()) - {*self.STATIC, *self._given_scope()}

    @property
    def requires(self) -> tuple[str, ...]:
        """The facts that it reads. A subclass may set it as a plain tuple."""
        return ()

    @property
    def actions(self) -> tuple[str, ...]:
        """The names of its extra actions, during which a player stands still. Likewise."""
        return ()

    def actions_for(self, spec: Spec) -> tuple[str, ...]:
        """Returns `actions`. A subclass writes this instead if they depend on `facts` or `name`."""
        return self.actions

    def with_defection(self, rule: str) -> Self:
        """Returns itself with a world's own `rule` wherever it names `defection`."""
        return self

    def init(self, spec: Spec, key: Array) -> State:
        """Returns its state at the start of an episode: any pytree of arrays."""
        return None

    def step(self, state: State, facts: Facts, key: Array) -> tuple[State, Effects]:
        """Takes the facts of the frame just played. Returns its next state and its effects."""
        raise plugins.fault(type(self), f"{type(self).__name__} has no step(state, facts, key)")

    def first_forbid(self, state: State) -> Array:
        """Returns bool[P, A]: the actions that are masked in an episode's first frame, or None."""
        return None

    def observe(self, state: State) -> Mapping[str, Array]:
        """Returns observations by their names, each with a row for each player."""
        return {}

    def settings(self, state: State) -> Mapping[str, Array]:
        """Returns values for other institutions' numbers, such as `fine.amount`, to hold now.

        A value outside that parameter's range, or one that `settable` leaves out, is an error.
        """
        return {}

    def settable(self) -> Mapping[str, Sequence[float]]:
        """Returns all values that `settings` may give each key, to be checked beforehand."""
        return {}

    def describe(self, state: State) -> str:
        """Returns a few words for the panel of `play`. Its state is then in NumPy."""
        return ""

    def panel_text(self, state: State) -> str:
        """It is `describe`, but for a base class that keeps a state around its subclass's."""
        return str(self.describe(state))

    def spreads(
        self, name: str, spec: Spec, traces: Sequence[Trace]
    ) -> Mapping[str, float] | Sequence[float] | None:
        """Says how far a search should first vary each entry of a list or a table of numbers.

        Args:
          name: that parameter's.
          spec: as in `init`.
          traces: an episode of each of the world's scripts, without institutions. Short episodes
            are joined, so that each trace has at least 200 frames.

        Returns:
          A standard deviation for each entry that is to be searched. None stands for the entries
          that the parameter has, each with a quarter of its range.
        """
        return None

    def in_words(self, name: str) -> list[str]:
        """Returns sentences that say what it does. It goes by `name` among the institutions."""
        own = ", ".join(f"{key} = {value}" for key, value in self.changes().items())
        return [f"Use {name} with {own or 'its defaults'}."]

    def periods(self) -> dict[str, int]:
        """Returns the parameters that count frames between its acts, which must fit an episode."""
        return {}


class Rule:
    """Says who has offended. A subclass writes `step`; `normpot.rule` makes one of a function."""

    requires: tuple[str, ...] = ()

    def init(self, spec: Spec) -> State:
        return None

    def step(self, state: State, facts: Facts) -> tuple[State, Array]:
        """Returns its next state, and bool[P]: who offended in this frame."""
        raise plugins.fault(type(self), f"{type(self).__name__} has no step(state, facts)")


def default_name(kind: type[Any]) -> str:
    """Turns GraduatedFine into graduated_fine."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", kind.__name__).lower()
