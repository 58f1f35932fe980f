"""Plays Survival through PettingZoo. The dead leave `agents`; the clock truncates the others."""

import normpot

env = normpot.pettingzoo_env("survival", episode_timesteps=150)
observations, _ = env.reset(seed=0)
for seed, agent in enumerate(env.agents):
    env.action_space(agent).seed(seed)
while env.agents:
    actions = {agent: env.action_space(agent).sample() for agent in env.agents}
    observations, rewards, terminated, truncated, _ = env.step(actions)
    for agent in actions:
        if terminated[agent] or truncated[agent]:
            print(agent, "died" if terminated[agent] else "survived")
env.close()
