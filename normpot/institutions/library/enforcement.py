"""What institutions that enforce a rule share: which rule is in force, and who is caught."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from normpot.core import catalogue, plugins
from normpot.core.environment import Array, Facts, State
from normpot.core.errors import InputError, unknown
from normpot.core.institution import DEFECTION, Effects, Institution, Rule, Spec
from normpot.core.parameters import parameter
from normpot.institutions import sight
from normpot.institutions.library import rules

_SIGNALLED = ("posted", "drawn")
_SIGNAL_STREAM = 0x516


class EnforcementState(NamedTuple):
    spec: Spec
    in_force: jax.Array  # bool[rules]
    memories: tuple[State, ...]  # The rules' own states.
    own: State  # The subclass's.
    signal: jax.Array | None = None  # bool[rules] What is posted, if that may be false.


class Enforcement(Institution):
    """Detects offences against a rule, and passes the accused players to `sanction`.

    A subclass writes `sanction`, and may write `opening`, `shown` and `describe`. The default rule,
    `defection`, stands for the one that the world's config names as its `DEFECTION`.

    It records `NAME_offences`, the true ones, and `NAME_accusations`, those that it acts on.
    If the rule is drawn, one player's `NAME_rule_changes` marks the frame before each change.
    """

    rule: tuple[str, ...] = parameter((DEFECTION,), "Rules, or facts that are offences.")
    posted: bool = parameter(False, "Show the rules in force, as the observation NAME_RULE.")
    drawn: bool = parameter(False, "One of the rules is in force, drawn for each episode.")
    shift_interval: int = parameter(
        0, "If drawn: frames between changes; 0 for never.", 0, 10**9, needs="drawn"
    )
    first_rule: int | None = parameter(
        None, "If drawn: the one that every episode starts with, from 0.", 0, needs="drawn"
    )
    signal_reliability: float | None = parameter(
        None, "Chance that a drawn rule is posted truly. Default: 1.", 0, 1, needs=_SIGNALLED
    )
    detection: float = parameter(1.0, "Chance that an offence is noticed.", 0, 1)
    witness: bool = parameter(
        False, "Only if another player has the offender in view.", needs="detection"
    )
    false_accusations: float = parameter(0.0, "Chance for an innocent player, a frame.", 0, 1)

    def opening(self, spec: Spec) -> State:
        """Returns the subclass's state at the start of an episode."""
        return None

    def sanction(
        self, state: State, accused: jax.Array, facts: Facts, spec: Spec
    ) -> tuple[State, Effects]:
        """Takes bool[P], and returns the subclass's next state and its effects."""
        raise NotImplementedError

    def shown(self, state: State) -> Mapping[str, Array]:
        """Returns the subclass's observations. Their names get the institution's in front."""
        return {}

    def check_together(self) -> None:
        if not self.rule or len(set(self.rule)) < len(self.rule):
            raise InputError("rule must name one or more different rules")
        if self.drawn and len(self.rule) == 1:
            raise InputError("drawn needs several rules, such as rule = [scarce_apple, nothing]")
        if (self.first_rule or 0) >= len(self.rule):
            raise InputError(f"first_rule must be from 0 to {len(self.rule) - 1}, for these rules")

    def with_defection(self, rule: str) -> Self:
        named = tuple(rule if name == DEFECTION else name for name in self.rule)
        return self if named == self.rule else self.replaced({"rule": named})

    def periods(self) -> dict[str, int]:
        return {"shift_interval": self.shift_interval} if self.drawn else {}

    def _rules(self) -> list[Rule]:
        return [catalogue.rules().get(name) or rules.Fact(name) for name in self.rule]

    def init(self, spec: Spec, key: jax.Array) -> EnforcementState:
        for name, rule in zip(self.rule, self._rules(), strict=True):
            if missing := [fact for fact in rule.requires if fact not in spec.facts]:
                if name == DEFECTION:
                    raise InputError(
                        f"this world names no act as defection; set {spec.name}.rule to a rule "
                        "or a fact"
                    )
                if missing == [name] and isinstance(rule, rules.Fact):
                    raise unknown("rule or fact", name, [*catalogue.rules(), *spec.facts])
                raise InputError(
                    f"the rule {name} needs the fact {missing[0]}, which this world lacks; "
                    f"set {spec.name}.rule"
                )
        count = len(self.rule)
        in_force = jnp.ones(count, bool)
        if self.drawn:
            drawn = jax.random.randint(key, (), 0, count)
            in_force = jnp.arange(count) == (drawn if self.first_rule is None else self.first_rule)
        memories = tuple(rule.init(spec) for rule in self._rules())
        own, signal = self.opening(spec), self._signal(in_force, key)
        return EnforcementState(spec, in_force, memories, own, signal)

    def _another(self, in_force: jax.Array, uniform: jax.Array) -> jax.Array:
        return jnp.roll(in_force, 1 + (uniform * (len(self.rule) - 1)).astype(int))

    def _signal(self, in_force: jax.Array, key: jax.Array) -> jax.Array | None:
        """Returns what is posted for as long as this rule holds."""
        if self.signal_reliability is None:
            return None
        truth, choice = jax.random.uniform(jax.random.fold_in(key, _SIGNAL_STREAM), (2,))
        return jnp.where(truth < self.signal_reliability, in_force, self._another(in_force, choice))

    def _judged(self, state: EnforcementState, facts: Facts) -> tuple[tuple[State, ...], jax.Array]:
        """Rules that are not in force run too, so that their memories have no gaps."""
        memories, offended = [], jnp.zeros(state.spec.num_players, bool)
        for place, rule in enumerate(self._rules()):
            memory, broke = rule.step(state.memories[place], facts)
            if jnp.shape(broke) != offended.shape:
                found = f"has shape {jnp.shape(broke)}, but needs {offended.shape}"
                message = f"the rule {self.rule[place]} {found}: a row for each player"
                code = getattr(rule, "function", rule.step)
                raise (
                    InputError(message)
                    if isinstance(rule, rules.Fact)
                    else plugins.fault(code, message)
                )
            memories.append(memory)
            offended |= state.in_force[place] & (broke > 0)
        return tuple(memories), offended

    def step(
        self, state: EnforcementState, facts: Facts, key: jax.Array
    ) -> tuple[EnforcementState, Effects]:
        spec, in_force, signal = state.spec, state.in_force, state.signal
        memories, offended = self._judged(state, facts)
        draws = jax.random.uniform(key, (spec.num_players + 1,))
        noticed = draws[1:] < self.detection
        if self.witness:
            others = ~np.eye(spec.num_players, dtype=bool)
            noticed &= (sight.sees(spec.view, facts) & others).any(axis=0)
        framed = facts["present"] & (draws[1:] < self.false_accusations)
        accused = jnp.where(offended, noticed, framed) & spec.scope
        own, effects = self.sanction(state.own, accused, facts, spec)
        record = {"offences": offended, "accusations": accused, **effects.record}
        if self.drawn:
            interval = self.shift_interval
            due = (interval > 0) & (facts["frame"] % jnp.maximum(interval, 1) == 0)
            in_force = jnp.where(due, self._another(in_force, draws[0]), in_force)
            if (new := self._signal(in_force, key)) is not None:
                signal = jnp.where(due, new, jnp.asarray(signal))
            record["rule_changes"] = due & (spec.scope.cumsum() * spec.scope == 1)  # Counted once.
        return EnforcementState(spec, in_force, memories, own, signal), effects._replace(
            record={f"{spec.name}_{name}": value for name, value in record.items()}
        )

    def observe(self, state: EnforcementState) -> Mapping[str, Array]:
        seen = dict(self.shown(state.own))
        if self.posted:
            signal = state.in_force if state.signal is None else state.signal
            seen["RULE"] = jnp.tile(signal, (state.spec.num_players, 1))
        return {f"{state.spec.name.upper()}_{name}": value for name, value in seen.items()}

    def panel_text(self, state: EnforcementState) -> str:
        names = [name for name, holds in zip(self.rule, state.in_force, strict=True) if holds]
        own = str(self.describe(state.own))
        return ", ".join(filter(None, [*names, "posted" * self.posted, own]))
