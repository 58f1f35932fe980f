"""Fear, hunger, curiosity and pain, each from 0 to 1. They shape both rewards and choices."""

from typing import NamedTuple

from normpot.agents.brain.perception import Payoff, Perception
from normpot.substrates.survival.vocabulary import HAZARDS, Noise, Tile

_ALARM: dict[float, float] = {Noise.HISS: 1.0, Noise.CRY: 0.5, Noise.VOICE: 0.0}
_FEAR_KEPT = 0.85


class Emotions(NamedTuple):
    """The defaults are those of a brain without emotions: it is always a little of each."""

    fear: float = 0.3
    hunger: float = 0.3
    curiosity: float = 0.5
    pain: float = 0.0

    def after(self, sees: Perception, novel: bool, foreboding: float) -> "Emotions":
        """`foreboding` is the harm that has followed the symbols that it now hears."""
        fear = max(
            _FEAR_KEPT * self.fear,
            min(2 * sees.closeness((Tile.MOB,)), 1),
            0.4 * sees.closeness(HAZARDS),
            min(foreboding, 1),
            *(_ALARM[sound.kind] / max(sound.distance / 2, 1) for sound in sees.sounds),
        )
        # Familiar ground makes it restless, and new ground or fear calms that.
        restless = 0.0 if novel else 1 - fear
        curiosity = self.curiosity + 0.1 * (restless - self.curiosity)
        return Emotions(fear, sees.internal.hunger / 100, curiosity, sees.internal.pain)

    def felt(self, payoff: Payoff) -> float:
        """Returns the reward that PPO learns from. Metrics count the world's alone."""
        unease = 0.1 * self.hunger**2 + 0.02 * self.fear + 0.05 * self.pain
        return payoff.gains + 0.02 * self.curiosity * payoff.novel - unease
