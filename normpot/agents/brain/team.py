"""All players' brains as one Acme actor. They share weights, and each has its own memories."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from etils import epy

from normpot.agents import teams
from normpot.agents.brain import fast, goals, perception, reflex, summary
from normpot.agents.brain.config import CHOOSERS, BrainConfig
from normpot.agents.brain.goals import NO_GOAL, Goal
from normpot.agents.brain.spatial import SpatialMemory
from normpot.agents.brain.state import AgentBrainState
from normpot.engines.lab2d.builder import Stacked
from normpot.substrates.survival.vocabulary import COLUMNS, Action, Layer

with epy.lazy_imports():  # They are slow to import, and the first two phases do without them.
    import jax

    from normpot.agents.brain import planner, reflective


class Brains(teams.Team):
    """The reflex overrules the planner, that the reflective layer, and that the fast one.

    A slow layer's goal holds until its next turn. The voice has its turn a tick before the
    reflective layer, so that what is said can be acted on at once.
    """

    needs = tuple(COLUMNS)
    state_type = AgentBrainState

    def __init__(
        self,
        settings: BrainConfig,
        parts: Collection[str],
        seed: Any = 0,
        weights: Mapping[str, Any] | None = None,
        memories: Sequence[Mapping[str, Any]] = (),
    ) -> None:
        self.settings, self.parts, self._memories = settings, parts, memories
        self.rng, self.states = np.random.default_rng(seed), list[AgentBrainState]()
        self.choosers: dict[str, Any] = {}
        if weights:
            self._model = jax.device_put(weights.get("model"))
            for kind, part in CHOOSERS.items():
                if part in parts:
                    self.choosers[kind] = reflective.Chooser(
                        reflective.network(kind, settings),
                        reflective.LEANINGS[kind],
                        settings.ppo,
                        weights[kind],
                    )

    def begin(self, seen: Stacked) -> None:
        senses, stored = perception.sense(seen, 0), self._memories
        if len(self.states) != len(senses):
            self.states = [
                self.state_type(
                    self.settings, self.parts, stored[seat % len(stored)] if stored else None
                )
                for seat in range(len(senses))
            ]
        side, checksum = seen["MAP"][0].astype(int).tolist()
        for state, sees, patch in zip(self.states, senses, seen["VISION"].astype(int), strict=True):
            state.begin_life(sees, patch, side, checksum)
        self.time, self.living = 0, list(range(len(senses)))
        self.goals: list[Goal] = [NO_GOAL] * len(senses)
        self.plans: list[Any] = [None] * len(senses)
        self.layers = [[0] * len(Layer) for _ in senses]  # Each player's actions, by layer.

    def goal_name(self, seat: int) -> str:
        return self.goals[seat].name

    def _choose(self, kind: str) -> list[Any]:
        """Returns a decision for every seat, so that the compiled shape stays the same."""
        blank = [0.0] * summary.SIZE
        rows = [summary.summarize(one) if one.sees.alive else blank for one in self.states]
        return list(self.choosers[kind].decide(rows, self.rng))

    def _reflect(self) -> None:
        if "goal" in self.choosers:
            self.goals = [goals.REFLECTIVE[one.action] for one in self._choose("goal")]

    def _symbols(self) -> list[int]:
        """Returns what each would say, or 0."""
        if "voice" not in self.choosers:
            return [0] * len(self.states)
        return [one.action for one in self._choose("voice")]

    def _plan(self, seat: int) -> None:
        state = self.states[seat]
        memory = state.spatial
        if "spatial" not in self.parts:  # It plans on what it sees.
            memory = SpatialMemory(memory.side, memory.checksum)
            memory.see(np.array(state.sees.vision_patch), state.sees.position, state.time)
        self.plans[seat] = planner.plan(self._model, state, memory, self.settings.planner_threshold)

    def _governing(self, seat: int) -> tuple[Layer, Goal]:
        if "fast" not in self.parts:  # Nothing would carry a goal out.
            return Layer.CHANCE, NO_GOAL
        if "planner" in self.parts and self.time % self.settings.planning_interval == 0:
            self._plan(seat)
        if self.plans[seat] and (goal := self.plans[seat].goal(self.states[seat].sees)):
            return Layer.PLANNER, goal
        self.plans[seat] = None
        if self.goals[seat] is not NO_GOAL:
            return Layer.REFLECTIVE, self.goals[seat]
        return Layer.FAST, NO_GOAL

    def _controlled(self, seat: int, kind: str) -> None:
        """The latest decision of that kind governs this seat's action."""

    def act(self, seen: Stacked) -> list[int]:
        interval, actions = self.settings.reflective_interval, [0] * len(self.states)
        if not self.living:
            return actions
        symbols = self._symbols() if self.time % interval == 0 else None
        if reflects := (self.time - 1) % interval == 0:
            self._reflect()
        states = [self.states[seat] for seat in self.living]
        layers, held = map(list, zip(*map(self._governing, self.living), strict=True))
        intended = fast.propose(states, held, self.rng)
        for place, seat in enumerate(self.living):
            if symbols and symbols[seat] and layers[place] != Layer.PLANNER:
                layers[place], intended[place] = Layer.VOICE, Action.SAY_A + symbols[seat] - 1
            elif layers[place] == Layer.CHANCE:
                intended[place] = int(self.rng.integers(len(Action)))
        reactions: list[int | None] = [None] * len(states)
        if "reflex" in self.parts:
            reactions = reflex.react(states, intended, self.settings.reflex_threshold)
        for place, (seat, state) in enumerate(zip(self.living, states, strict=True)):
            layer, action = layers[place], intended[place]
            if (reaction := reactions[place]) is not None:
                layer, action = Layer.REFLEX, reaction
            if layer > Layer.PLANNER:
                if symbols:
                    self._controlled(seat, "voice")
                if not (symbols and symbols[seat]):
                    self._controlled(seat, "goal")
                if reflects and "long_term" in self.parts:
                    state.choice = f"{summary.situation(state)} {self.goals[seat].name}"
            state.last_layer, state.last_action = layer, int(action)
            actions[seat] = int(action)
            self.layers[seat][layer] += 1
        return actions

    def overruled(self, seat: int, action: int) -> None:
        if (layer := self.states[seat].last_layer) is not None and seat in self.living:
            self.layers[seat][layer] -= 1
            self.states[seat].last_action, self.states[seat].choice = action, None

    def _experience(self, seat: int, sees: perception.Perception, *rest: Any) -> float:
        return self.states[seat].experience(sees, *rest)

    def learn(self, seen: Stacked, last: bool) -> None:
        self.time += 1
        senses, patches = perception.sense(seen, self.time), seen["VISION"].astype(int)
        parts = seen["REWARD_PARTS"].tolist()
        for seat in self.living:
            self._experience(seat, senses[seat], patches[seat], perception.Payoff.of(parts[seat]))
        self.living = [seat for seat in self.living if senses[seat].alive]

    def catch_up(self, seen: Stacked) -> None:
        self.learn(seen, last=False)
