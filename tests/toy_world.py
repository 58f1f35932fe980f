"""A plug-in with a world on JAX alone: name the colour that a cue showed.

It compiles in a moment, its arms can train in one batch, and it can be told to fail.
"""

import dataclasses
import os
import pathlib
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import normpot
from normpot import parameter
from normpot.agents import algorithm_agents
from normpot.core.measures import Scorer
from normpot.core.tallies import EpisodeResult, Tally
from normpot.engines.pure.environment import Physics
from normpot.training.learner import JaxLearner


@dataclasses.dataclass(frozen=True)
class CueConfig(normpot.WorldConfig):
    episode_timesteps: int = parameter(4, "Frames in an episode.", 1, 100)
    cue_frames: int = parameter(4, "Frames for which the cue shows.", 0, 100)
    pay: float = parameter(1.0, "For naming it in the last frame.", 0, 100)
    in_pixels_only: bool = parameter(False, "The symbolic view leaves the cue out.")
    fault: str = parameter("", "A file. While it exists, seed 1 does what it says.")
    journal: str = parameter("", "The agent `journalled` notes its GPUs there.")

    @property
    def fixed_at_compilation(self):
        return {"episode_timesteps": self.episode_timesteps}


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Cue(Physics):
    """Its parameters are arrays, so runs that differ in them share one compiled program."""

    frames: Any
    cue_frames: Any
    pay: Any
    view: str = dataclasses.field(metadata={"static": True})

    num_actions = 3

    @classmethod
    def of(cls, config, view):
        hidden = config.in_pixels_only and view != "RGB"
        frames = np.int32(0 if hidden else config.cue_frames)
        return cls(np.int32(config.episode_timesteps), frames, np.float32(config.pay), view)

    @property
    def episode_length(self):
        return self.frames

    def reset(self, key):
        return jnp.int32(0), jax.random.randint(key, (), 0, 3), jnp.uint32(0)

    def start(self, seed, episode):
        frame, cue, _ = self.reset(jax.random.fold_in(jax.random.key(seed), episode))
        return frame, cue, jnp.uint32(seed)

    def observe(self, state):
        frame, cue, _ = state
        shown = jax.nn.one_hot(cue, 3) * (frame < self.cue_frames)
        if self.view == "RGB":
            picture = jnp.zeros((1, 16, 16, 3)).at[0, 9:12, 2:5].set(255 * shown)
            return {"RGB": picture.astype(jnp.uint8)}
        return {"SYMBOLIC": shown[None]}

    def step(self, state, actions):
        frame, cue, seed = state
        reward = self.pay * (actions == cue) * (frame == self.episode_length - 1)
        return (frame + 1, cue, seed), normpot.Transition(reward, facts={"seed": seed})


def _misbehave(fault):
    if fault.stat().st_size == len("raise"):  # Once read, it would be the plug-in's data.
        raise ArithmeticError("told to fail")
    fault.unlink()
    os._exit(1)


def _score(played):
    if played.trace["seed"][0] == 1 and os.path.exists(played.config.fault):
        _misbehave(pathlib.Path(played.config.fault))
    return EpisodeResult("", {}, [{"score": Tally(float(played.trace["reward"].sum()))}])


def _with_journal(run):
    with open(run.config.journal, "a") as journal:
        print(repr(os.environ.get("CUDA_VISIBLE_DEVICES", "")), file=journal)
    return JaxLearner(_PPO.algorithm(), [run])


_PPO = algorithm_agents.AGENTS["ppo"]

normpot.register("cue")(
    normpot.World(
        summary="Name the colour that a cue showed.",
        rules=normpot.Rules(CueConfig, jax=normpot.JaxRules(Cue.of)),
        players=normpot.Players(
            agents=algorithm_agents.AGENTS | {"journalled": _PPO._replace(learner=_with_journal)}
        ),
        measures=normpot.Measures(
            metrics={"score": normpot.Metric("The pay.")},
            score="score",
            layout=normpot.Layout(headline=("score",), curves=("score",)),
            scorer=Scorer(_score, reads=("reward", "seed")),
        ),
    )
)
