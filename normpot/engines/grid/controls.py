"""Takes a level's discrete actions apart into Melting Pot's controls."""

from collections.abc import Mapping, Sequence

import jax
import jax.numpy as jnp
import numpy as np

from normpot.engines.grid.kernels import stored
from normpot.engines.grid.state import Controls

_BITS, _LEAST = 3, -1  # For a control, which runs from -1 to 4.


class ActionSet:
    def __init__(self, action_set: Sequence[Mapping[str, int]]) -> None:
        self._names = list(dict.fromkeys(name for action in action_set for name in action))
        self._values = np.array([[one.get(name, 0) for name in self._names] for one in action_set])

    def __len__(self) -> int:
        return len(self._values)

    def action(self, **pressed: int) -> int:
        """Returns the action that does this and no more, such as `move=1`; or else action 0."""
        wanted = [pressed.get(name, 0) for name in self._names]
        return int((self._values == wanted).all(axis=1).argmax())

    def controls(self, actions: jax.Array) -> Controls:
        """Selects are faster than a lookup. An action out of range does nothing."""
        shifts = _BITS * np.arange(len(self._names))
        word = jnp.full(actions.shape, int((-_LEAST << shifts).sum()), jnp.int32)
        for action, value in enumerate((self._values - _LEAST << shifts).sum(axis=1).tolist()):
            word = jnp.where(actions == action, value, word)
        word = stored(word)
        return {
            name: (word >> shift & 2**_BITS - 1) + _LEAST
            for name, shift in zip(self._names, shifts.tolist(), strict=True)
        }
