"""Commons Harvest under one posted rule, which zaps enforce: do not take a patch's last apple."""

import normpot


@normpot.rule("takes_last_apple")
def takes_last_apple(facts):
    """Ate an apple with no other near, so that nothing can grow back there."""
    return (facts["ate"] > 0) & (facts["apples_near"] == 0)


SANCTIONS = normpot.institutions.PeerSanction(
    rule="takes_last_apple",
    posted=True,
    amount=10,
    bounty=5,
    cost=0,
    fines_unmarked=True,
    mistake_cost=5,
    immunity=200,
)
# A zap no longer removes its target, and each shot costs. `train` and a study take these too.
CONFIG = {"institutions": [SANCTIONS], "zap_removes": False, "zap_cost": 0.5}


def main():
    trace = normpot.trace("commons_harvest__open", "random", episode_timesteps=1000, **CONFIG)
    for frame, player in zip(*trace["peer_sanction_offences"].nonzero(), strict=True):
        print(f"frame {trace['frame'][frame]}: player {player} took a last apple")
    just, unjust = (trace[f"peer_sanction_{kind}"].sum() for kind in ("punishments", "mistakes"))
    print(f"Random zaps fined {just:g} offenders and {unjust:g} others.")
    print(f"The players' transfers came to {trace['transfer'].sum():g}.")


if __name__ == "__main__":
    main()
