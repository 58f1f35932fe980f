"""The parameters of a stock substrate: its seats, and the plain settings of its config."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

from etils import epy

from normpot.core.config import MAX_EPISODE_FRAMES, WorldConfig
from normpot.core.errors import InputError, brief
from normpot.core.governance import Governance
from normpot.core.institution import View
from normpot.core.parameters import Needs, Parameters, parameter
from normpot.core.registry import get_world

with epy.lazy_imports():
    from normpot.engines.lab2d import stock

if TYPE_CHECKING:
    from normpot.engines.lab2d.stock import Edits, Recipe

MAX_PLAYERS = 64
MOST_REWARD = 1e6
_PLAIN = (bool, int, float, str)
_ENDING = "StochasticIntervalEpisodeEnding"
_HARMLESS = {
    "Zapper.removeHitPlayer": False,
    "GraduatedSanctionsMarking.hitLogic": [
        {"levelIncrement": 0, "sourceReward": 0, "targetReward": 0}
    ],
}


def constant(name: str, doc: str, low: float, high: float, needs: Needs = ()) -> Any:
    """Declares a parameter that sets an argument of Melting Pot's components."""
    declared = parameter(None, f"{doc} ({name})", low, high, needs=needs)
    return dataclasses.field(default=None, metadata={**declared.metadata, "constant": name})


def _restored(substrate: str, values: Mapping[str, Any], governance: Governance) -> WorldConfig:
    return get_world(substrate).config.of(values).under(governance)


@dataclasses.dataclass(frozen=True)
class StockConfig(WorldConfig):
    """A subclass names its `SUBSTRATE`."""

    SUBSTRATE: ClassVar[str]
    PLAIN: ClassVar[tuple[str, ...]] = ()  # The parameters that go to Melting Pot's config.
    NOT_ON_JAX: ClassVar[str | None] = None
    CAN_FREEZE: ClassVar[bool] = True  # Whether it has the fact `frozen`.

    episode_timesteps: int = parameter(
        5000, "The most frames in an episode; chance may end it sooner.", 1, MAX_EPISODE_FRAMES
    )
    num_players: int | None = parameter(None, "Default: Melting Pot's.", 1, MAX_PLAYERS)
    roles: tuple[str, ...] | None = parameter(None, "One for each player; default: Melting Pot's.")

    def __reduce__(self) -> tuple[Any, ...]:
        """Most subclasses are made when they are asked for, so a pickle cannot name them."""
        values = self.ungoverned.changes() | self.seating.values()
        return _restored, (self.SUBSTRATE, values, self.governance)

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        roles = values.get("roles")
        if not (roles is None or isinstance(roles, list | tuple | str)) or roles in ([], ()):
            raise InputError(f"roles must be a list with one for each player, not {brief(roles)}")
        return super().of(values)

    def check_together(self) -> None:
        if self.roles and self.num_players not in (None, len(self.roles)):
            raise InputError(
                f"num_players is {self.num_players} but there are {len(self.roles)} roles; "
                "give one of the two"
            )
        if self.roles or self.num_players or any(self.edits):
            _ = self.recipe.example  # It raises if Melting Pot refuses these.

    def _constants(self) -> dict[str, str]:
        fields = dataclasses.fields(self)
        return {one.name: one.metadata["constant"] for one in fields if "constant" in one.metadata}

    def arguments_of(self, kind: str) -> Mapping[str, Any]:
        """Returns those of the level's first component of this kind."""
        parts = stock.components(self.recipe.example)
        return dict(next(one["kwargs"] for one in parts if one["component"] == kind))

    def value_of(self, name: str) -> Any:
        """Returns a constant as it is in the level, whether or not it was given."""
        kind, _, key = self._constants()[name].partition(".")
        return self.arguments_of(kind)[key]

    def inherited(self) -> dict[str, Any]:
        unset = {name for name, value in self.as_dict().items() if value is None}
        found = {name: self.recipe.config[name] for name in self.PLAIN if name in unset}
        for name in self._constants():
            with contextlib.suppress(KeyError, StopIteration):  # The level leaves it to Lua.
                found[name] = self.value_of(name)
        found["num_players"] = self.num_seats
        return {key: one for key, one in found.items() if key in unset and isinstance(one, _PLAIN)}

    @property
    def edits(self) -> stock.Edits:
        changes, constants = self.changes(), self._constants()
        return stock.Edits(
            plain={name: changes[name] for name in self.PLAIN if name in changes},
            constants={key: changes[name] for name, key in constants.items() if name in changes},
        )

    @property
    def recipe(self) -> Recipe:
        return _recipe(self.ungoverned.unseated)

    @property
    def num_seats(self) -> int:
        return len(self.recipe.roles)

    @property
    def seat_roles(self) -> tuple[str, ...]:
        return tuple(self.recipe.roles)

    @property
    def field_of_view(self) -> View:
        settings = self.recipe.example
        avatar = next(one for one in stock.components(settings) if one["component"] == "Avatar")
        rows = settings["simulation"]["map"].strip("\n").split("\n")
        wraps = settings.get("topology") == "TORUS"
        sides = {side: avatar["kwargs"]["view"][side] for side in View._fields[:4]}
        return View(**sides, torus=(max(map(len, rows)), len(rows)) if wraps else None)

    @property
    def fewest_frames(self) -> int:
        return min(_first_ending(self.recipe), self.episode_timesteps)

    def why_not_on_jax(self) -> str | None:
        return self.NOT_ON_JAX

    def overlong(self, player: str) -> list[str]:
        """Also names the plain settings that Melting Pot's builder ignores."""
        defaults = {field.name: field.default for field in self.fields()}
        return [
            f"{name} does nothing, since Melting Pot builds the same level without it."
            for name in self.edits.plain
            if self._builds_the_same({name: defaults[name]})
        ]

    def _builds_the_same(self, changes: Mapping[str, Any]) -> bool:
        try:
            other = self.replaced(changes)
        except InputError:
            return False
        seeds = range(20 if self.recipe.drawn(0)[1] else 1)
        return all(repr(self.recipe.drawn(k)) == repr(other.recipe.drawn(k)) for k in seeds)


@dataclasses.dataclass(frozen=True)
class EndingConfig(StockConfig):
    """For the substrates that chance ends. None is Melting Pot's own value."""

    min_frames: int | None = constant(
        f"{_ENDING}.minimumFramesPerEpisode", "Frames before chance can end an episode.", 1, 10**6
    )
    ending_interval: int | None = constant(
        f"{_ENDING}.intervalLength", "Frames between its tries.", 1, 10**6
    )
    ending_chance: float | None = constant(
        f"{_ENDING}.probabilityTerminationPerInterval", "The chance of each try.", 1e-9, 1
    )


@dataclasses.dataclass(frozen=True)
class ZapConfig(StockConfig):
    """For the substrates whose players have Melting Pot's zapper. None is its own value."""

    zap_cooldown: int | None = constant("Zapper.cooldownTime", "Frames between zaps.", 1, 10**6)
    zap_length: int | None = constant("Zapper.beamLength", "Cells ahead.", 1, 30)
    zap_radius: int | None = constant("Zapper.beamRadius", "Cells to each side.", 0, 4)
    zap_removes: bool = parameter(True, "If false, a zap neither freezes nor removes.")
    frames_out: int | None = constant(
        "Zapper.framesTillRespawn",
        "A zap removes for these, and one more.",
        0,
        10**6,
        needs="zap_removes",
    )
    zap_cost: float | None = constant(
        "Zapper.costOfZapping", "Taken from the zapper's reward, for each shot.", 0, MOST_REWARD
    )
    zap_penalty: float | None = constant(
        "Zapper.penaltyForBeingZapped", "Added to the target's reward.", -MOST_REWARD, MOST_REWARD
    )
    zap_reward: float | None = constant(
        "Zapper.rewardForZapping", "Added to the zapper's, for each hit.", -MOST_REWARD, MOST_REWARD
    )

    @property
    def edits(self) -> Edits:
        edits = super().edits
        return (
            edits
            if self.zap_removes
            else edits._replace(constants={**_HARMLESS, **edits.constants})
        )


@functools.lru_cache(maxsize=256)
def _recipe(config: StockConfig) -> Recipe:
    roles = config.roles
    if config.num_players and not roles:
        usual = set(stock.config_of(config.SUBSTRATE).default_player_roles)
        if len(usual) > 1:
            raise InputError(
                f"the players of {config.SUBSTRATE} have different roles; give roles in place of "
                f"num_players, from {', '.join(sorted(usual))}"
            )
        roles = (*usual,) * config.num_players
    return stock.Recipe(config.SUBSTRATE, roles, config.episode_timesteps, config.edits)


@functools.lru_cache(maxsize=256)
def _first_ending(recipe: Recipe) -> int:
    arguments = (one.get("kwargs", {}) for one in stock.components(recipe.example))
    return int(min(own.get("minimumFramesPerEpisode", MAX_EPISODE_FRAMES) for own in arguments))


def _plain_fields(settings: Mapping[str, Any], taken: list[str]) -> list[tuple[str, type, Any]]:
    """Returns a field for each number, bool and text, and a nested class for each table of them."""
    fields: list[tuple[str, type, Any]] = []
    for name, value in settings.items():
        if name in taken or not name.isidentifier() or hasattr(StockConfig, name):
            continue
        if type(value) in _PLAIN:
            fields.append(
                (name, type(value), parameter(value, "A setting of Melting Pot's config."))
            )
        elif type(value).__name__ == "ConfigDict" and (inner := _plain_fields(value, [])):
            nested = dataclasses.make_dataclass(name, inner, bases=(Parameters,), frozen=True)
            fields.append((name, nested, dataclasses.field(default=nested())))
    return fields


def class_for(substrate: str, base: type[StockConfig] = StockConfig) -> type[StockConfig]:
    """Returns the parameters of a substrate, with its own length, zap, ending and settings."""
    recipe = stock.Recipe(substrate)
    settings = recipe.example
    kinds = {part["component"] for part in stock.components(settings)}
    for kind, more in (_ENDING, EndingConfig), ("Zapper", ZapConfig):
        if kind in kinds and not issubclass(base, more):
            base = dataclasses.make_dataclass(base.__name__, [], bases=(more, base), frozen=True)
    frames = settings.get("maxEpisodeLengthFrames", 1000)
    doc = next(base.fields()).doc
    fields = [("episode_timesteps", int, parameter(frames, doc, 1, MAX_EPISODE_FRAMES))]
    made: type[StockConfig] = dataclasses.make_dataclass(
        base.__name__,
        fields + _plain_fields(recipe.config, base.names()),
        bases=(base,),
        frozen=True,
    )
    made.SUBSTRATE = substrate
    made.PLAIN = (*base.PLAIN, *(name for name in made.names() if name not in base.names()))
    return made
