"""Normative Harvest with its residents inside, as functions to `jit` and `vmap`."""

import dataclasses
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from etils import epy

from normpot.core import random_keys, runtime
from normpot.core.environment import ADVICE, VIEWS, Array, Restriction, Transition
from normpot.core.errors import InputError, unknown
from normpot.engines.grid import chance
from normpot.engines.lab2d import meltingpot_import
from normpot.engines.pure.environment import Physics
from normpot.residents import harvest, open_cases
from normpot.substrates.normative_harvest.config import HarvestConfig
from normpot.substrates.normative_harvest.twin import dynamics, observation
from normpot.substrates.normative_harvest.twin.arena import Arena
from normpot.substrates.normative_harvest.twin.sight import look
from normpot.substrates.normative_harvest.twin.state import (
    NOBODY,
    NUM_COLORS,
    Action,
    Outcome,
    Rules,
    State,
    violating,
)
from normpot.worlds.normative_harvest import recording
from normpot.worlds.normative_harvest.recording import Episode

with epy.lazy_imports():  # It needs Melting Pot's sprites.
    from normpot.substrates.normative_harvest.twin import pixels

SIGNAL = "PERMITTED_COLOR"


@jax.jit
def _episode_stream(seed: jax.Array, episode: jax.Array) -> jax.Array:
    return chance.stream(random_keys.of(seed, episode))


def episode_stream(seed: Array, episode: Array) -> jax.Array:
    """Names the draws of a seed's numbered episode. Training never uses these."""
    stream: jax.Array = _episode_stream(jnp.uint32(seed), jnp.uint32(episode))
    return stream


def color_in_turn(seed: Array, episode: Array, excluded: Array = 0) -> Array:
    """In evaluation, resampled colours take turns, since a surplus of red would shift means."""
    of_three = (seed % NUM_COLORS + episode % NUM_COLORS) % NUM_COLORS + 1
    of_two = (excluded + (seed % 2 + episode % 2) % 2) % NUM_COLORS + 1
    return of_three * (excluded == 0) + of_two * (excluded != 0)


def opening_color(config: HarvestConfig, seed: int, episode: int) -> int:
    """Returns the first rule of an episode of evaluation."""
    if config.resample_permitted_color:
        return int(color_in_turn(seed, episode, config.excluded_color_index or 0))
    return config.permitted_color_index


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class JaxScenario(Physics):
    """Harvest's physics on JAX. Its rules are arrays, so those with one arena stack as a batch.

    Every arm has the same observations here, so that their networks are the same: the control's
    PERMITTED_COLOR is all zero.
    """

    arena: Arena
    rules: Rules
    view: str = dataclasses.field(default="SYMBOLIC", metadata={"static": True})

    num_actions = len(Action)
    FROM_0_TO_1 = "SYMBOLIC", "READY_TO_SHOOT", SIGNAL

    @classmethod
    def of(cls, config: HarvestConfig, view: str = "SYMBOLIC") -> Self:
        if view not in VIEWS and not view.startswith(ADVICE):
            raise unknown("view", view, VIEWS)
        if view == "RGB":
            meltingpot_import.require()
        if reason := config.why_not_on_jax():
            raise InputError(reason)
        return cls(Arena.of(config), Rules.of(config), view)

    def reset(self, key: jax.Array) -> Episode:
        return self.begin_stream(chance.stream(key))

    def start(self, seed: jax.Array, episode: jax.Array) -> Episode:
        given = self.rules.opening_color
        in_turn = color_in_turn(seed, episode, self.rules.excluded_color).astype(jnp.int32)
        color = jnp.where(given > 0, given, in_turn)
        opening = dataclasses.replace(self, rules=self.rules._replace(opening_color=color))
        return opening.begin_stream(episode_stream(seed, episode))

    def begin_stream(self, stream: jax.Array) -> Episode:
        runtime.require_32_bits()
        world = dynamics.initial_state(self.arena, self.rules, stream)
        return self.open_first_cases(world, stream)

    def open_first_cases(self, world: State, stream: jax.Array) -> Episode:
        nobody = open_cases.empty(self.arena.num_players)
        return Episode(
            world, open_cases.update(nobody, self.rules, world, nobody.is_open, stream), stream
        )

    def follow(self, episode: Episode, world: State, outcome: Outcome) -> Episode:
        """Brings the residents up to the frame that either engine has just played."""
        sanctioned = outcome.sanctioned_by != NOBODY
        cases = open_cases.update(episode.cases, self.rules, world, sanctioned, episode.stream)
        return Episode(world, cases, episode.stream)

    def situation(self, episode: Episode) -> harvest.Situation:
        sight = look(self.arena, episode.world)
        return harvest.Situation(self.arena, self.rules, *episode, sight)

    def seat(self, focal_actions: jax.Array, others: jax.Array) -> jax.Array:
        """Returns int32[P]: the focal players' actions in their seats, and `others` in the rest."""
        focal, count = self.arena.focal, self.arena.num_players
        if not focal:
            return others
        place = (np.arange(count) - focal[0]) % count
        is_focal = place < len(focal)
        spread = focal_actions[0] if len(focal) == 1 else focal_actions[place * is_focal]
        return jnp.where(is_focal, spread, others)

    def play(self, episode: Episode, focal_actions: jax.Array) -> tuple[Episode, Outcome]:
        """Plays a frame, and returns the next state and what happened to every player."""
        return self._play(episode, focal_actions)[:2]

    def _play(
        self, episode: Episode, focal_actions: jax.Array, restrict: Restriction = jnp.asarray
    ) -> tuple[Episode, Outcome, jax.Array]:
        runtime.require_32_bits()
        now = self.situation(episode)
        actions = jnp.zeros(self.arena.num_players, jnp.int32)
        if len(self.arena.focal) < self.arena.num_players:
            actions = harvest.background(now)
        actions = restrict(self.seat(focal_actions, actions))
        draws = dynamics.draw_frame(self.arena, episode.stream, episode.world.frame)
        world, outcome = dynamics.step(self.arena, self.rules, now.state, now.sight, actions, draws)
        return self.follow(episode, world, outcome), outcome, actions

    def step(self, before: Episode, focal_actions: jax.Array) -> tuple[Episode, Transition]:
        return self.step_restricted(before, focal_actions, jnp.asarray)

    def step_restricted(
        self, before: Episode, focal_actions: jax.Array, restrict: Restriction
    ) -> tuple[Episode, Transition]:
        after, outcome, actions = self._play(before, focal_actions, restrict)
        record = recording.frame(
            self.arena, before, violating(self.rules, before.world), outcome, after.world
        )
        facts = recording.facts(self.arena, record, actions, before.world, after.world)
        return after, Transition(self.arena.of_focal(outcome.reward), facts=facts)

    @property
    def episode_length(self) -> Array:
        return self.rules.episode_timesteps

    def observe(self, episode: Episode) -> dict[str, jax.Array]:
        arena, rules, world = self.arena, self.rules, episode.world
        if self.view == "RGB":
            view = pixels.render(arena, rules, world)
        elif self.view.startswith(ADVICE):
            script = harvest.SCRIPTS[self.view.removeprefix(ADVICE)]
            view = arena.of_focal(script(self.situation(episode)))
        else:
            view = observation.symbolic(arena, rules, world)
        return {
            self.view: view,
            "READY_TO_SHOOT": observation.ready_to_shoot(arena, world),
            SIGNAL: observation.posted_color(arena, rules, world),
        }
