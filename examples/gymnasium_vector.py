"""Steps two Harvest worlds in worker processes, each with one learner among its residents."""

import functools

import gymnasium

import normpot

if __name__ == "__main__":
    make = functools.partial(
        normpot.gymnasium_env,
        "normative_harvest",
        enable_treatment_condition=True,
        observations=["RGB", "PERMITTED_COLOR"],
    )
    envs = gymnasium.vector.AsyncVectorEnv([make] * 2, context="spawn")
    observations, _ = envs.reset(seed=0)
    envs.action_space.seed(0)
    returns = sum(envs.step(envs.action_space.sample())[1] for _ in range(100))
    print({name: values.shape for name, values in observations.items()}, "returns:", returns)
    envs.close()
