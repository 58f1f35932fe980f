"""A twin whose players have Melting Pot's plain zapper, which removes whom it hits for a while."""

import jax

from normpot.engines.grid.avatars import Zapper, Zaps
from normpot.engines.grid.blueprint import Blueprint
from normpot.engines.grid.draws import Draws
from normpot.engines.grid.spawning import Respawner
from normpot.engines.grid.state import Arrays, Avatars, State
from normpot.engines.grid.twin import ZAP, Twin


class ZapperTwin(Twin):
    CONSTANTS = (
        *Twin.CONSTANTS,
        *Zapper.CONSTANTS,
        *("Zapper.framesTillRespawn", "Zapper.removeHitPlayer"),
    )
    NUMBERS = (*Twin.NUMBERS, "zapper", "respawner")

    def read_settings(self, blueprint: Blueprint) -> None:
        self.zapper, self.respawner = Zapper.of(blueprint), Respawner.of(blueprint, "Zapper")
        self.beams[ZAP] = self.zapper.beam

    def remove_and_respawn(self, avatars: Avatars, zaps: Zaps, draws: Draws) -> Avatars:
        """Those who return find the zapped still in their cells."""
        leaves = zaps.zapped.any(axis=0) & self.zapper.removes
        return self.respawner.exchange(avatars, leaves, draws)

    def hidden(self, state: State) -> jax.Array:
        """The beam covers the symbols, as it does the sprites."""
        return state.shots[ZAP].cells

    def observations(self, state: State) -> Arrays:
        return self.zap_readiness(state)
