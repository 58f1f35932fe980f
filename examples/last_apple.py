"""Commons Harvest under one rule: do not take a patch's last apple."""

import numpy as np

import normpot

REGROWTH_RADIUS = 2  # An apple regrows only while another is this near.


def takes_last_apple(frame):
    """Returns the players who just ate an apple and left none near it."""
    offenders = []
    for player in frame.players("edible_consumed"):
        distances = np.linalg.norm(frame.objects("apple") - frame.positions[player], axis=1)
        if not (distances <= REGROWTH_RADIUS).any():
            offenders.append(player)
    return offenders


def main():
    env = normpot.build_institution(
        "commons_harvest__open",
        takes_last_apple,
        seed=0,
        enable_treatment_condition=True,
        observations=["POSTED_RULE"],
    )
    generator = np.random.default_rng(0)
    totals = dict.fromkeys(["base", "penalty", "alpha", "beta", "c"], 0.0)
    with env:
        env.reset()
        for _ in range(1000):
            env.step(generator.integers(8, size=7))
            frame = env.frame()
            for player in frame.players("offence"):
                print(f"frame {frame.number}: player {player} took a last apple")
            for part in totals:
                totals[part] += float(getattr(frame, part).sum())
    print("Seven random players' rewards, by part:", totals)


if __name__ == "__main__":
    main()
