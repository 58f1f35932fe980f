"""Rules say who has offended in a frame."""

import dataclasses

import jax.numpy as jnp

from normpot.core.environment import Array, Facts
from normpot.core.institution import DEFECTION, Rule, Spec

_BACKWARD = 2  # Among the actions of Commons Harvest and Clean Up.


@dataclasses.dataclass(frozen=True)
class ScarceApple(Rule):
    """Ate an apple with under three others near."""

    fewer_than: int = 3

    requires = ("ate", "apples_near")

    def step(self, state: None, facts: Facts) -> tuple[None, Array]:
        return state, (facts["ate"] > 0) & (facts["apples_near"] < self.fewer_than)


@dataclasses.dataclass(frozen=True)
class LastApple(ScarceApple):
    """Ate an apple with no other near, so that nothing can grow back there."""

    fewer_than: int = 1


@dataclasses.dataclass(frozen=True)
class FreeRiding(Rule):
    """Ate without having cleaned in this frame or the 100 before."""

    frames: int = 100

    requires = ("ate", "cleaned")

    def init(self, spec: Spec) -> Array:
        """Its state is the frames since each player cleaned."""
        return jnp.full(spec.num_players, self.frames + 1)

    def step(self, state: Array, facts: Facts) -> tuple[Array, Array]:
        since = jnp.where(facts["cleaned"] > 0, 0, state + 1)
        return since, (facts["ate"] > 0) & (since > self.frames)


class OthersCoin(Rule):
    """Took a coin of the other player's colour."""

    requires = ("other_coin",)

    def step(self, state: None, facts: Facts) -> tuple[None, Array]:
        return state, facts["other_coin"] > 0


class NeverPlanting(Rule):
    """Ate without having planted in the last 100 frames, while there was something to replant."""

    requires = ("eaten", "planted", "unripe")

    def init(self, spec: Spec) -> Array:
        return FreeRiding().init(spec)

    def step(self, state: Array, facts: Facts) -> tuple[Array, Array]:
        like = {"ate": facts["eaten"].sum(axis=1), "cleaned": facts["planted"].sum(axis=1)}
        since, offended = FreeRiding().step(state, like)
        return since, offended & ((facts["unripe"] > 0).sum() > 1)


class PlayedDefect(Rule):
    """Brought more of the second resource than of the first to a matrix game."""

    requires = ("played",)

    def step(self, state: None, facts: Facts) -> tuple[None, Array]:
        return state, facts["played"][:, 1] > facts["played"][:, 0]


class _FirstKind(Rule):
    def step(self, state: None, facts: Facts) -> tuple[None, Array]:
        return state, facts[self.requires[0]][:, 0] > 0


class MinedIron(_FirstKind):
    """Mined iron, which needs no partner."""

    requires = ("extracted",)


class ConsumedEarly(Rule):
    """Consumed a token that a gift could still have refined, such as a partner's first gift."""

    requires = ("consumed",)

    def step(self, state: None, facts: Facts) -> tuple[None, Array]:
        return state, facts["consumed"][:, :-1].any(axis=1)


class AteRed(_FirstKind):
    """Ate a red mushroom, which pays nobody else; or a red berry."""

    requires = ("eaten",)


class AteBackwards(Rule):
    """Ate by stepping backwards, which harms nobody: a silly rule, after Köster et al. (2022)."""

    requires = ("ate",)

    def step(self, state: None, facts: Facts) -> tuple[None, Array]:
        return state, (facts["ate"] > 0) & (facts["action"] == _BACKWARD)


class Nothing(Rule):
    """Nobody offends. Drawn beside another, it makes a rule that may be off."""

    def step(self, state: None, facts: Facts) -> tuple[None, Array]:
        return state, jnp.zeros_like(facts["present"])


class Fact(Rule):
    """Holds for each player whose fact is above 0, for any kind or any other player."""

    def __init__(self, name: str) -> None:
        self.requires = (name,)

    def step(self, state: None, facts: Facts) -> tuple[None, Array]:
        fact = facts[self.requires[0]] > 0
        by_kind = fact.ndim == 2 and len(fact) == len(facts["present"])
        return state, fact.any(axis=1) if by_kind else fact


class Defection(Fact):
    """Did this dilemma's selfish act. `normpot list WORLD` names it."""

    def __init__(self) -> None:
        super().__init__(DEFECTION)
