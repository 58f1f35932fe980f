"""Clean Up under one rule: do not eat without having cleaned lately."""

import numpy as np

import normpot

LATELY = 100  # Frames.
FORWARD, TURN_RIGHT, CLEAN = 1, 6, 8
NORTH, SOUTH = 0, 2


def eats_without_cleaning(frame):
    """Returns the players who just ate, and have cleaned no dirt in the last `LATELY` frames."""
    last_cleaned = frame.memory
    for player in frame.players("player_cleaned"):
        last_cleaned[player] = frame.number
    eaters = frame.players("edible_consumed")
    return [one for one in eaters if frame.number - last_cleaned.get(one, -np.inf) > LATELY]


def act(frame, player, generator):
    """Player 0 heads south to the orchard, and the others north to clean the river."""
    row = frame.positions[player, 1]
    heading, arrived = (SOUTH, row > 16) if player == 0 else (NORTH, row < 5)
    if not arrived:
        return FORWARD if frame.facing[player] == heading else TURN_RIGHT
    return generator.choice([FORWARD, TURN_RIGHT, FORWARD if player == 0 else CLEAN])


def main():
    generator = np.random.default_rng(0)
    apples, offences = np.zeros(7), np.zeros(7, int)
    with normpot.build_institution("clean_up", eats_without_cleaning, observations=[]) as env:
        env.reset()
        for _ in range(300):
            env.step([act(env.frame(), player, generator) for player in range(7)])
            apples += env.frame().base
            offences[env.frame().players("offence")] += 1
    print("Apples by player:  ", apples.astype(int))
    print("Offences by player:", offences)


if __name__ == "__main__":
    main()
