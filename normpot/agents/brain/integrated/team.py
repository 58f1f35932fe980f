"""All players' integrated brains as one Acme actor."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from normpot.agents.brain.config import CHOOSERS
from normpot.agents.brain.integrated import fast, goals, networks, planner, reflex, summary
from normpot.agents.brain.integrated.config import IntegratedConfig
from normpot.agents.brain.integrated.goals import Intent
from normpot.agents.brain.integrated.state import IntegratedState
from normpot.agents.brain.reflective import Decision
from normpot.agents.brain.spatial import SpatialMemory
from normpot.agents.brain.summary import situation
from normpot.agents.brain.team import Brains
from normpot.engines.lab2d.builder import Stacked
from normpot.substrates.survival.vocabulary import Action, Layer, Tile


class IntegratedBrains(Brains):
    """The reflective layer's goal bears on the planner and the fast layer alike.

    The fast layer turns that goal and the planner's route into a step. The voice may take the
    step's place, whoever governs, and the reflex overrules both.
    """

    state_type = IntegratedState
    settings: IntegratedConfig
    states: list[IntegratedState]  # type: ignore[assignment]

    def __init__(
        self,
        settings: IntegratedConfig,
        parts: Collection[str],
        seed: Any = 0,
        weights: Mapping[str, Any] | None = None,
        memories: Sequence[Mapping[str, Any]] = (),
    ) -> None:
        super().__init__(settings, parts, seed, memories=memories)
        weights = weights or {}
        self._models = networks.unstacked(weights["model"]) if "planner" in parts else []
        self.choosers = {
            kind: networks.choosers(kind, settings, weights[kind])
            for kind, part in CHOOSERS.items()
            if part in parts
        }

    def begin(self, seen: Stacked) -> None:
        super().begin(seen)
        self.intents = [Intent()] * len(self.states)
        self._plans_again = [0] * len(self.states)  # The tick of each planner's next turn.

    def goal_name(self, seat: int) -> str:
        return self.intents[seat].goal.name

    def _choose(self, kind: str) -> list[Decision]:
        """Returns a decision for every seat, so that the compiled shape stays the same."""
        rows = [[0.0] * summary.SIZES[kind]] * len(self.states)
        for seat in self.living:
            if kind == "goal":
                rows[seat] = summary.for_goal(self.states[seat], bool(self.plans[seat]))
            else:
                rows[seat] = summary.for_voice(self.states[seat])
        if len(choosers := self.choosers[kind]) == 1:
            return list(choosers[0].decide(rows, self.rng))
        return [
            choosers[seat % len(choosers)].decide([row], self.rng)[0]
            for seat, row in enumerate(rows)
        ]

    def _reflect(self) -> None:
        decisions = self._choose("goal")
        for seat in self.living:
            state, goal = self.states[seat], goals.GOALS[decisions[seat].action]
            confident = math.exp(decisions[seat].log_probability) >= self.settings.confidence
            self.intents[seat] = Intent(goal, 1.0 if confident else goals.BLEND)
            state.choice = f"{situation(state)} {goal.name}"

    def _plan(self, seat: int) -> None:
        state, threshold = self.states[seat], self.settings.planner_threshold
        memory, model = state.spatial, self._models[seat % len(self._models)]
        if "spatial" not in self.parts:  # It plans on what it sees.
            memory = SpatialMemory(memory.side, memory.checksum)
            memory.see(np.array(state.sees.vision_patch), state.sees.position, state.time)
        self.plans[seat] = planner.plan(model, state, self.intents[seat], memory, threshold)
        self._plans_again[seat] = self.time + self.settings.planning_interval

    def _next_step(self, seat: int) -> int | None:
        """Returns the plan's heading, or None if there is no plan or it has lost its point."""
        state, plan = self.states[seat], self.plans[seat]
        if plan is None or (plan.food and not self.intents[seat].wants(state, plan.food)):
            return None
        goal = plan.goal(state.sees)
        return goal.heading if goal else None

    def _heading(self, seat: int) -> int | None:
        """The planner has a turn on schedule, after a meal, and if its plan ends or is barred."""
        if "planner" not in self.parts:
            return None
        state, heading = self.states[seat], self._next_step(seat)
        ended = self.plans[seat] is not None and heading is None
        blocked = heading is not None and state.sees.beside[heading] == Tile.MOB
        stopped = state.last_layer == Layer.REFLEX and state.last_action == Action.WAIT
        due = state.last_action == Action.EAT or self.time >= self._plans_again[seat]
        if ended or blocked or stopped or due:
            self._plan(seat)
            heading = self._next_step(seat)
        if heading is None:
            self.plans[seat] = None
        return heading

    def _intended(self) -> tuple[list[Layer], list[int]]:
        """Returns each living player's governing layer and action, before voice and reflex."""
        if "fast" not in self.parts:  # Nothing would carry a goal out.
            actions = self.rng.integers(len(Action), size=len(self.living)).tolist()
            return [Layer.CHANCE] * len(actions), actions
        if "goal" in self.choosers and self.time % self.settings.reflective_interval == 0:
            self._reflect()
        intents = [self.intents[seat] for seat in self.living]
        headings = [self._heading(seat) for seat in self.living]
        layers = [Layer.FAST if one.goal is goals.DEFER else Layer.REFLECTIVE for one in intents]
        layers = [
            own if way is None else Layer.PLANNER for own, way in zip(layers, headings, strict=True)
        ]
        states = [self.states[seat] for seat in self.living]
        return layers, fast.propose(states, intents, headings, self.rng)

    def act(self, seen: Stacked) -> list[int]:
        actions = [0] * len(self.states)
        if not self.living:
            return actions
        layers, intended = self._intended()
        if "voice" in self.choosers and self.time % self.settings.voice_interval == 0:
            symbols = self._symbols()
            for place, seat in enumerate(self.living):
                if symbols[seat]:
                    layers[place], intended[place] = Layer.VOICE, Action.SAY_A + symbols[seat] - 1
        states = [self.states[seat] for seat in self.living]
        reactions: list[int | None] = [None] * len(states)
        if "reflex" in self.parts:
            reactions = reflex.react(states, intended, self.settings.reflex_threshold)
        for seat, layer, action, reaction in zip(
            self.living, layers, intended, reactions, strict=True
        ):
            state = self.states[seat]
            state.brink = action - Action.UP if reaction == Action.WAIT else None
            if reaction is not None:
                layer, action = Layer.REFLEX, reaction
            state.last_layer, state.last_action = layer, int(action)
            actions[seat] = int(action)
            self.layers[seat][layer] += 1
        return actions

    def overruled(self, seat: int, action: int) -> None:
        super().overruled(seat, action)
        self.states[seat].brink = None
