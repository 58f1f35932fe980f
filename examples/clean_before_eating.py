"""Clean Up under one rule, which zaps enforce: do not eat without having cleaned lately."""

import jax.numpy as jnp

import normpot

LATELY = 100  # Frames.


@normpot.register("eats_without_cleaning")
class EatsWithoutCleaning(normpot.Rule):
    """Ate, and has cleaned no dirt in the last `LATELY` frames."""

    requires = ("ate", "cleaned")

    def init(self, spec):
        return jnp.full(spec.num_players, -jnp.inf)

    def step(self, last_cleaned, facts):
        last_cleaned = jnp.where(facts["cleaned"] > 0, facts["frame"], last_cleaned)
        return last_cleaned, (facts["ate"] > 0) & (facts["frame"] - last_cleaned > LATELY)


SANCTIONS = normpot.institutions.PeerSanction(
    rule="eats_without_cleaning", posted=True, amount=10, bounty=5, cost=0, immunity=200
)
# A zap no longer removes its target, and each shot costs. `train` and a study take these too.
CONFIG = {"institutions": [SANCTIONS], "zap_removes": False, "zap_cost": 0.5}


def main():
    """Player 0 only eats, players 1 and 2 eat and zap, and the others clean too."""
    others = {"num_focal": 1, "background": ["aggressive"] * 2 + ["cooperative"] * 4}
    trace = normpot.trace("clean_up", "greedy", 0, "jax", episode_timesteps=900, **others, **CONFIG)
    print("Apples by player:   ", trace["ate"].sum(axis=0))
    print("Offences by player: ", trace["peer_sanction_offences"].sum(axis=0).astype(int))
    print("Transfers by player:", trace["transfer"].sum(axis=0).astype(int))


if __name__ == "__main__":
    main()
