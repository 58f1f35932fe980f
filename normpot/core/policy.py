"""What takes a world's seats: a trained policy, a `JaxPolicy` or a user's own agent.

The scripts that a world plays itself go by their names instead.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, ClassVar, Self

from normpot.core.environment import Array, Observations


class Policy:
    """Each has an `actor`. One that `compiles` also has three pure functions, and is a pytree."""

    compiles: ClassVar[bool] = False  # Together with a world on JAX.
    plays_in_any_world: ClassVar[bool] = False  # Otherwise its world makes its actor.

    @property
    def observations(self) -> tuple[str, ...] | None:
        """The names of those that it reads; None leaves that to its actor or its world."""
        return None

    @property
    def input_shapes(self) -> Mapping[str, tuple[int, ...]]:
        """Those of one player's observations, as far as its weights fix them."""
        return {}

    @property
    def num_seats(self) -> int:
        """The players that it tells apart, by their weights or memories."""
        return 1

    @property
    def scenario_options(self) -> Mapping[str, Any]:
        """What it brings to a Lua scenario, such as its colonists."""
        return {}

    @property
    def code(self) -> object:
        """The user's function that is blamed for a wrong action, if there is one."""
        return None

    def actor(self, seed: int, /) -> Any:
        """Returns an Acme actor for the focal seats, whose `needs` name the observations read."""
        raise NotImplementedError

    def check_fits(self, config: Any, /) -> None:
        """Raises `InputError` if it cannot play under these parameters of its world."""

    def for_seats(self, numbers: Sequence[int], /) -> Self:
        """Returns a policy whose players are the ones with these numbers, which wrap around."""
        return self

    def without(self, withheld: Collection[str], /) -> Self:
        """Returns a policy whose network, if it has one, sees zeros for these observations."""
        return self

    def random_in(self, places: range, num_actions: int, /) -> Self:
        """Returns one that `compiles` with these of its players acting at random."""
        raise NotImplementedError

    def stored(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Returns a trained policy's notes as JSON, and its arrays by name."""
        raise NotImplementedError

    def initial_memory(self, count: int, /) -> Any:
        """Returns that of `count` players at the start of an episode."""
        return None

    def act(self, memory: Any, seen: Observations, key: Array, /) -> tuple[Array, Any]:
        """Returns int32[F], an action for each focal player, and the next memory."""
        raise NotImplementedError

    def remember(self, memory: Any, reward: Array, /) -> Any:
        """Returns the memory with the frame's rewards in it."""
        return memory


PolicyOrScript = Policy | str
