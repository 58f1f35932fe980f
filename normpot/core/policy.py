"""What plays in a world's seats: a script, a trained network, a brain or a user's own agent.

Shapes: F players, who are the ones that the policy plays.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, ClassVar, Self

from normpot.core.environment import Array, Observations

Actor = Any  # An `acme.Actor`. Its optional `needs` names the observations that it reads.
PolicyState = Any  # What a policy's players remember within an episode: any pytree.
Notes = Mapping[str, Any]  # JSON.


class Policy:
    """Chooses the actions of some players.

    Every policy has an `actor`, which Python steps frame by frame. One that `compiles` is also a
    pytree with the pure functions `init`, `act` and `remember`, so JAX can compile it together with
    a world. `agents/seating.py` and `agents/checkpoints.py` seat and save the trained ones.
    """

    compiles: ClassVar[bool] = False

    @property
    def observations(self) -> tuple[str, ...] | None:
        """The names of the observations that it reads. None leaves that to its actor or world."""
        return None

    @property
    def scenario_options(self) -> Mapping[str, object]:
        """What it brings to a Lua scenario, such as its colonists."""
        return {}

    @property
    def code(self) -> object:
        """The user's function that an error names after a wrong action, if there is one."""
        return None

    def actor(self, seed: int, /) -> Actor:
        """Returns an Acme actor that plays the policy, with random draws from `seed`."""
        raise NotImplementedError

    def init(self, count: int, /) -> PolicyState:
        """Returns the state of `count` players at the start of an episode."""
        return None

    def act(
        self, state: PolicyState, observations: Observations, key: Array, /
    ) -> tuple[Array, PolicyState]:
        """Chooses one frame's actions.

        Args:
          state: what `init` or `remember` returned last.
          observations: arrays [F, ...] by name.
          key: a JAX key for this frame.

        Returns:
          int32[F], an action for each player, and the state after choosing them.
        """
        raise NotImplementedError

    def remember(self, state: PolicyState, reward: Array, /) -> PolicyState:
        """Returns the state after the players have received `reward`, float32[F]."""
        return state


class TrainedPolicy(Policy):
    """A policy with weights or memories. These methods are what seating and saving need of it."""

    @property
    def num_seats(self) -> int:
        """The number of players that it tells apart, by their weights or memories."""
        return 1

    @property
    def input_shapes(self) -> Mapping[str, tuple[int, ...]]:
        """The shapes of one player's observations, as far as its weights fix them."""
        return {}

    def check_fits(self, config: Any, /) -> None:
        """Raises `InputError` if it cannot play under `config`, its own world's `WorldConfig`."""

    def for_seats(self, numbers: Sequence[int], /) -> Self:
        """Returns a policy whose players are the ones with these numbers, which wrap around."""
        return self

    def without(self, withheld: Collection[str], /) -> Self:
        """Returns a policy whose network, if it has one, sees zeros for these observations."""
        return self

    def random_in(self, places: range, num_actions: int, /) -> Self:
        """Returns the policy with these of its players acting at random. It must compile."""
        raise NotImplementedError

    def stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """Returns what a checkpoint keeps of it: notes as JSON, and arrays by name."""
        raise NotImplementedError


def can_play(agent: object) -> bool:
    """Returns whether a user's object is a policy, an actor or a function, or an actor's class."""
    is_stateful = hasattr(agent, "select_action") or hasattr(agent, "initial_state")
    is_function = callable(agent) and not isinstance(agent, type)
    return is_stateful or is_function or isinstance(agent, Policy)
