"""Every part that can be named. Ours register in the same way as a user's."""

import dataclasses
import difflib
import functools
import re
import sys
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from normpot.core import catalogue, plugins
from normpot.core.agents import Agent
from normpot.core.environment import Trace
from normpot.core.errors import InputError, brief, unknown
from normpot.core.governance import Governance
from normpot.core.institution import Institution, Rule
from normpot.core.measures import MONEY_METRICS, Metric
from normpot.core.world import MINIMIZE, TraceMetric, World

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,63}")
COLUMNS = ("arm", "cell", "seed", "steps", "player", "engine", "episode", "group")  # Of the CSVs.


class Script(NamedTuple):
    """A scripted policy that plays in any world whose observations it can read."""

    summary: str
    policy: (
        object  # A `JaxPolicy`, a function, or an Acme actor, a Melting Pot policy or its class.
    )


class UserMetric(NamedTuple):
    metric: Metric
    function: Callable[[Trace], object]
    direction: str | None = None  # As in `TraceMetric`.


Part = World | Agent | Script | UserMetric | Rule | type[Institution]
_KINDS: dict[type, str] = {
    World: "world",
    Agent: "agent",
    Script: "policy",
    UserMetric: "metric",
    Rule: "rule",
    type: "institution",
}
_CATALOGUED = ("institution", "rule")  # They apply wherever the facts that they read exist.


class Entry(NamedTuple):
    part: Part
    plugin: str | None  # None for normpot's own.
    worlds: Collection[str] | None = None  # Where it applies; None for everywhere.


class Family(NamedTuple):
    """Worlds that are too many, or too slow, to register before one is asked for."""

    names: Callable[[], Collection[str]]
    # Takes what a user gave as a world, and returns its name if it is one of the family.
    identify: Callable[[object], str | None]
    world: Callable[[str], World]


WORLDS: dict[str, World] = {}  # As they were registered, without the other plug-ins' parts.
_families: list[Family] = []
_found: dict[str, World] = {}  # Those of families, once they have been asked for.
_entries: dict[tuple[str, str], Entry] = {}  # By kind and name.
_revision = 0


def _names_in_use(kind: str, world: World) -> Collection[str]:
    if kind == "metric":
        return {*world.measures.study_metrics, *MONEY_METRICS, *COLUMNS}
    return {*world.policies, *world.agents}  # Mars studies its agents as policies.


def _check_free(kind: str, name: str, entry: Entry, world: World) -> None:
    if (entry.worlds is None or world.name in entry.worlds) and name in _names_in_use(kind, world):
        raise InputError(
            f"{world.name} already has something called {name}; give your {kind} another name, "
            "or name the worlds that it is for with worlds=[...]"
        )


def _check_others(world: World) -> None:
    for (kind, name), entry in _entries.items():
        if kind not in ("world", *_CATALOGUED):
            _check_free(kind, name, entry, world)


def _unknown_worlds(kind: str, name: str, entry: Entry) -> Iterator[tuple[InputError, bool]]:
    """Yields the error for each of its `worlds` that is none, and whether it must be a slip."""
    for world in entry.worlds or ():
        if world not in WORLDS and not any(family.identify(world) for family in _families):
            known = [*WORLDS, *family_names()]
            problem = f"the {kind} {name} is for an {unknown('world', world, known)}"
            resembles = bool(difflib.get_close_matches(str(world), known, cutoff=0.8))
            is_misspelt = resembles and not plugins.will_register(entry.plugin, str(world))
            yield InputError(f"{problem} (register a world of your own first)"), is_misspelt


@functools.cache
def _check_worlds_exist(revision: int) -> None:
    """A world may be registered after its parts, so those are checked again once one is used."""
    for (kind, name), entry in _entries.items():
        for error, is_misspelt in _unknown_worlds(kind, name, entry):
            if is_misspelt or family_names():  # Without Melting Pot, it may be one of its worlds.
                raise error


def kind_of(part: Part) -> str:
    """Returns the word for a part's kind, such as "institution"."""
    return next(kind for record, kind in _KINDS.items() if isinstance(part, record))


def add(name: str, entry: Entry) -> None:
    """Registers a part. A plug-in may replace its own, as when a notebook's cell runs again."""
    part, kind = entry.part, kind_of(entry.part)
    if kind in _CATALOGUED:
        catalogue.load()
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise InputError(
            f"the {kind}'s name is up to 64 letters, digits and underscores, not {brief(name)}"
        )
    if (before := _entries.get((kind, name))) and before.plugin != entry.plugin:
        owner = plugins.described(before.plugin) if before.plugin else "normpot"
        article = "an" if kind in ("agent", "institution") else "a"
        raise InputError(f"{owner} already has {article} {kind} called {name}; choose another name")
    for error, is_misspelt in _unknown_worlds(kind, name, entry):
        if is_misspelt:
            raise error
    if isinstance(part, World):
        world = dataclasses.replace(part, name=name)
        _check_others(world)
        WORLDS[name] = world
    elif kind in _CATALOGUED:
        catalogue.REGISTERED[kind, name] = part
    else:
        for world in (*WORLDS.values(), *_found.values()):
            _check_free(kind, name, entry, world)
    _entries[kind, name] = entry
    _changed()


def script_parts() -> dict[str, tuple[str, Entry]]:
    """Returns the name and the entry of each part from a script or notebook, by its plug-in."""
    return {
        entry.plugin: (name, entry)
        for (_, name), entry in _entries.items()
        if entry.plugin and plugins.is_in_script(entry.plugin)
    }


def refresh() -> None:
    """Notices whether a script or notebook has changed a value that one of its parts uses."""
    before = dict(plugins.LOADED)
    for plugin, (_, entry) in script_parts().items():
        if not before[plugin].is_a_copy:
            plugins.note_definition(plugin, entry.part)
    if before != plugins.LOADED:
        _changed()
        if jax := sys.modules.get("jax"):  # Its programs hold the old values.
            jax.clear_caches()


def changed_by_use() -> list[str]:
    """Returns the plug-ins from a script that have changed their own values since `refresh`."""
    each = script_parts().items()
    return [name for name, (_, one) in each if plugins.note_definition(name, one.part, True)]


def remove_plugin(plugin: str) -> None:
    """Forgets all that a plug-in has registered, as a test must."""
    for (kind, name), entry in list(_entries.items()):
        if entry.plugin == plugin:
            del _entries[kind, name]
            catalogue.REGISTERED.pop((kind, name), None)
            if kind == "world":
                del WORLDS[name]
    plugins.LOADED.pop(plugin, None)
    _changed()


def _changed() -> None:
    global _revision
    _revision += 1
    _with_plugins.cache_clear()


def revision() -> int:
    """Rises whenever a part is registered, replaced or removed."""
    return _revision


def add_family(family: Family) -> None:
    _families.append(family)


def without_plugins(name: str) -> World:
    """Returns a world that `get_world` has found, with its own parts alone."""
    return WORLDS.get(name) or _found[name]


@functools.cache
def _with_plugins(name: str) -> World:
    world = without_plugins(name)
    agents, scripts = dict(world.players.agents), dict(world.players.scripts)
    metrics, functions = dict(world.measures.metrics), []
    for (_, called), (part, _, worlds) in _entries.items():
        if worlds is not None and name not in worlds:
            continue
        if isinstance(part, Agent):
            agents[called] = part
        elif isinstance(part, Script):
            scripts[called] = part.summary
        elif isinstance(part, UserMetric):
            metrics[called] = part.metric
            functions.append(TraceMetric(called, part.function, part.direction))
    layout, added = world.measures.layout, tuple(one.name for one in functions)
    layout = dataclasses.replace(
        layout, headline=layout.headline + added, curves=layout.curves + added
    )
    if groups := world.measures.groups:  # Where less is better, the worst group is the highest.
        costs = (one.name for one in functions if one.direction == MINIMIZE)
        groups = groups._replace(costs=(*groups.costs, *costs))
    return dataclasses.replace(
        world,
        players=dataclasses.replace(world.players, agents=agents, scripts=scripts),
        measures=dataclasses.replace(world.measures, metrics=metrics, layout=layout, groups=groups),
        trace_metrics=tuple(functions),
    )


def world_names() -> list[str]:
    plugins.load_installed()
    return list(WORLDS)


def family_names() -> list[str]:
    """Returns the worlds that exist beside the registered ones. It is slow."""
    return [name for family in _families for name in family.names() if name not in WORLDS]


def get_world(name: object) -> World:
    """Returns a world with every learner, script and metric that has been registered for it."""
    known = world_names()
    if isinstance(name, str):
        _check_worlds_exist(_revision)
    if isinstance(name, str) and name in known:
        return _with_plugins(name)
    for family in _families:
        if found := family.identify(name):
            if found not in _found:
                world = dataclasses.replace(family.world(found), name=found)
                _check_others(world)
                _found[found] = world
            return _with_plugins(found)
    problem = unknown("world", name, [*world_names(), *family_names()])
    raise InputError(f"{problem} ({plugins.ADVICE})")


def get_agent(world: World, name: str) -> Agent:
    if name not in world.players.agents:
        raise InputError(f"{unknown('agent', name, world.agents)} ({plugins.ADVICE})")
    return world.players.agents[name]


def get_script(world: World, name: str) -> Script | None:
    """Returns a plug-in's script, or None for any other name, such as one of the world's own."""
    entry = _entries.get(("policy", name))
    if entry is None or name in without_plugins(world.name).policies:
        return None
    assert isinstance(entry.part, Script)
    return entry.part


def plugins_of(
    world: str,
    agent: str = "",
    policy: str = "",
    metrics: bool = False,
    governance: Governance | None = None,
) -> dict[str, str]:
    """Returns the digests of the plug-ins that these parts come from, by the plug-ins' names."""
    own, wanted = without_plugins(get_world(world).name), [("world", world)]
    wanted += [("agent", agent)] if agent not in own.agents else []
    wanted += [("policy", policy)] if policy not in own.policies else []
    wanted += [("metric", one.name) for one in get_world(world).trace_metrics if metrics]
    if governance:
        wanted += [("institution", name) for name in governance.names]
        for value in governance.as_dict().values():  # Any text among the parameters may be a rule.
            wanted += [("rule", name) for name in (value if isinstance(value, tuple) else [value])]
    names = {_entries[key].plugin for key in wanted if key in _entries}
    return {name: plugins.LOADED[name].digest for name in sorted(filter(None, names))}


def metric_digests(world: str) -> dict[str, str]:
    """Returns, for each metric that a plug-in adds to the world, the digest of that plug-in."""
    owners = {
        one.name: _entries["metric", one.name].plugin for one in get_world(world).trace_metrics
    }
    return {metric: plugins.LOADED[owner].digest for metric, owner in owners.items() if owner}
