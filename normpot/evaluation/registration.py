"""`normpot.register`, `normpot.rule` and `normpot.metric`."""

import math
import sys
import types
from collections.abc import Callable, Collection
from typing import TypeVar

from etils import epy

from normpot.agents import algorithm_agents
from normpot.core import plugins, registry
from normpot.core.environment import Array, Facts, Trace
from normpot.core.errors import InputError, brief, unknown
from normpot.core.institution import Institution, Rule
from normpot.core.measures import Metric
from normpot.core.policy import Policy, can_play
from normpot.core.registry import Entry, Script, UserMetric
from normpot.core.world import DIRECTIONS, World
from normpot.engines.lab2d import own_configs

with epy.lazy_imports():
    from normpot.agents import algorithm

_Part = TypeVar("_Part")
_Function = TypeVar("_Function", bound=Callable[[Trace], object])


def _listed(worlds: Collection[str] | None) -> tuple[str, ...] | None:
    return None if worlds is None else (worlds,) if isinstance(worlds, str) else tuple(worlds)


def _check_name(decorator: str, name: object) -> None:
    if not isinstance(name, str):
        raise InputError(f'normpot.{decorator} takes a name first: @normpot.{decorator}("mine")')


def _record_of(part: object) -> registry.Part:
    if isinstance(part, type) and issubclass(part, Institution):
        part.names()  # Its parameters are checked here.
        return part
    if isinstance(part, type) and issubclass(part, Rule):
        part = part()
    if isinstance(part, Rule):
        return part
    if isinstance(part, Institution):
        raise InputError(f"register the class {type(part).__name__}, and not one of its objects")
    if own_configs.is_config(part):
        return registry.without_plugins(registry.get_world(part).name)
    if isinstance(part, World):
        if problem := part.measures.inconsistency:
            raise InputError(f"the world's measures cannot be reported: {problem}")
        return part
    if isinstance(part, type) and hasattr(part, "as_agent"):
        agent: registry.Part = part.as_agent()
        return agent
    if isinstance(part, type) and issubclass(part, algorithm.Algorithm):
        return algorithm_agents.of_users(part)
    if isinstance(part, Policy):
        return Script(plugins.summary(part.code, "A script."), part)
    if can_play(part):
        return Script(plugins.summary(part, "A script."), part)
    raise InputError(
        "normpot.register takes a World, a subclass of Institution, Rule, Algorithm or Learner, "
        f"or a policy, not {brief(part)}"
    )


def _add(
    caller: types.FrameType, name: str, record: registry.Part, worlds: Collection[str] | None = None
) -> None:
    lua = record.rules.lua if isinstance(record, World) else None
    kind = registry.kind_of(record)
    plugin = plugins.note_registration(caller, kind, name, lua.folder if lua else None)
    registry.add(name, Entry(record, plugin, _listed(worlds)))
    if plugin and plugins.is_in_script(plugin):
        plugins.note_definition(plugin, record)


def register(name: str, *, worlds: Collection[str] | None = None) -> Callable[[_Part], _Part]:
    """Returns a decorator that makes a part known under `name`, wherever normpot's own are.

    The part is a `World` or a Melting Pot config; a subclass of `Institution`, `Rule`,
    `Algorithm` or `Learner`; or a scripted policy: a `JaxPolicy`, a function from one player's
    observation to its action, an Acme actor or a Melting Pot `Policy`.

    Args:
      name: up to 64 letters, digits and underscores.
      worlds: those in which a learner or a policy is offered. The default is all.

    Returns:
      The decorator, which registers the part and returns it unchanged.
    """
    _check_name("register", name)

    def decorate(part: _Part) -> _Part:
        _add(sys._getframe(1), name, _record_of(part), worlds)
        return part

    return decorate


class _FunctionRule(Rule):
    def __init__(self, function: Callable[[Facts], Array]) -> None:
        self.function, self.__doc__ = function, function.__doc__

    def step(self, state: None, facts: Facts) -> tuple[None, Array]:
        return state, self.function(facts)


def rule(name: str) -> Callable[[_Part], _Part]:
    """Returns a decorator for a pure function from a frame's facts to bool[P]: who offended.

    Args:
      name: what an institution's `rule` calls it.

    Returns:
      The decorator, which registers the function and returns it unchanged.
    """
    _check_name("rule", name)

    def decorate(function: _Part) -> _Part:
        if not callable(function) or isinstance(function, type):
            raise InputError(f"normpot.rule takes a function of the facts, not {brief(function)}")
        _add(sys._getframe(1), name, _FunctionRule(function))
        return function

    return decorate


def metric(
    name: str,
    *,
    worlds: Collection[str] | None = None,
    least: float = -math.inf,
    most: float = math.inf,
    direction: str | None = None,
) -> Callable[[_Function], _Function]:
    """Returns a decorator for a function from one episode's trace to a number, or to None.

    The metric is its mean over the episodes in which it has a number.

    Args:
      name: what studies and results call it.
      worlds: where it is measured. The default is in all.
      least: its lowest possible value, which figures keep to.
      most: its highest possible value, likewise.
      direction: "maximize" if more is better, or "minimize" if less is. Without it, a study that
        tunes for this metric must give the direction itself.

    Returns:
      The decorator, which registers the function and returns it unchanged.
    """
    _check_name("metric", name)
    if direction not in (None, *DIRECTIONS):
        raise InputError(f"the metric {name} has an {unknown('direction', direction, DIRECTIONS)}")

    def decorate(function: _Function) -> _Function:
        if not callable(function):
            raise InputError(f"normpot.metric takes a function of a trace, not {brief(function)}")
        if not least <= most:
            raise InputError(f"the metric {name} has its least above its most")
        described = Metric(
            plugins.summary(function, "A plug-in's metric."), name.replace("_", " "), least, most
        )
        _add(sys._getframe(1), name, UserMetric(described, function, direction), worlds)
        return function

    return decorate
