"""One of Melting Pot's own substrates, with a seed: the same episodes in every run."""

import numpy as np

import normpot


def returns(env, frames=200):
    """Plays the next episode at random, and returns each player's total reward."""
    generator = np.random.default_rng(0)
    specs = env.action_spec()
    total = np.array(env.reset().reward)
    for _ in range(frames):
        total += env.step([generator.integers(spec.num_values) for spec in specs]).reward
    return total


def main():
    for seed in (0, 0, 1):
        with normpot.build("commons_harvest__open", seed=seed, observations=[]) as env:
            print(f"seed {seed}: episode 0 {returns(env)}, episode 1 {returns(env)}")


if __name__ == "__main__":
    main()
