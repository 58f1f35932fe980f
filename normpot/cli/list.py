"""Show the worlds, policies and presets; or a world's parameters; or a preset's file."""

import argparse
import collections
import textwrap
import tomllib
from collections.abc import Mapping

from etils import epy

from normpot.core import catalogue, facts, plugins, population, text
from normpot.core.agents import Agent
from normpot.core.errors import unknown
from normpot.core.institution import DEFECTION
from normpot.core.parameters import Parameters
from normpot.core.registry import family_names, get_agent, get_world, world_names
from normpot.core.world import World
from normpot.engines.lab2d import meltingpot_import
from normpot.studies.design import presets
from normpot.studies.design.sweeps import spelled
from normpot.training.settings import RunSettings, run_defaults

with epy.lazy_imports():
    from normpot.engines.lab2d import stock
    from normpot.worlds.dilemmas import levels

_STOCK, _INSTITUTIONS = "stock", "institutions"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar=f"WORLD|AGENT|PRESET|{_STOCK}|{_INSTITUTIONS}")


def _worlds() -> dict[str, World]:
    return {name: get_world(name) for name in world_names()}


def _section(title: str, rows: list[list[str]]) -> str:
    return f"{title}\n{textwrap.indent(text.table(rows, left=3), '  ')}"


def _described(title: str, descriptions: Mapping[str, str]) -> str:
    return _section(title, [[name, line] for name, line in descriptions.items()])


def _parameters(title: str, values: Parameters, inherited: Mapping[str, object] = {}) -> str:
    rows = []
    for field, own in zip(values.fields(), values.as_dict().values(), strict=True):
        value = inherited.get(field.name, own)
        rows.append([field.name, "(built in)" if "\n" in str(value) else str(value), field.doc])
    return _section(title, rows)


def _players(world: World) -> list[str]:
    return [
        _described(f"Policies for {world.name}", world.policies),
        _described(
            f"Agents for {world.name}",
            {name: get_agent(world, name).summary for name in world.agents},
        ),
    ]


def _agents_called(name: str) -> dict[str, Agent]:
    """By world, since one name may have other defaults in another."""
    return {key: get_agent(world, name) for key, world in _worlds().items() if name in world.agents}


def _engines(world: World) -> str:
    return {("lua", "jax"): "Lua, JAX twin", ("lua",): "Lua", ("jax",): "JAX"}[world.engines]


def _overview() -> list[str]:
    titles = {name: tomllib.loads(presets.text(name))["title"] for name in presets.PATHS}
    worlds, players = _worlds(), collections.defaultdict(list)
    for name, world in worlds.items():
        players[", ".join(world.policies), ", ".join(world.agents)].append(name)
    seats = (
        f"  {', '.join(names)}\n    policies: {scripts}\n    agents:   {agents}"
        for (scripts, agents), names in players.items()
    )
    return [
        _section("Worlds", [[name, _engines(one), one.summary] for name, one in worlds.items()])
        + f"\n  Melting Pot's other substrates run on Lua; see `normpot list {_STOCK}`.",
        "\n".join(["Players", *seats]),
        f"Any world takes institutions, such as a fine; see `normpot list {_INSTITUTIONS}`.",
        _described("Presets", titles),
        "`normpot list NAME` describes a world or an agent, or prints a preset.",
    ]


def _stock() -> str:
    meltingpot_import.require()

    twins = {name for level in levels.LEVELS.values() for name in level.config.twin_class().STOCK}
    rows = [[name, "Lua, JAX twin" if name in twins else "Lua"] for name in stock.names()]
    return _section("Melting Pot's substrates", rows)


def _institutions() -> list[str]:
    kinds, rules = catalogue.institutions(), catalogue.rules()
    return [
        _described("Institutions", {name: plugins.summary(kind) for name, kind in kinds.items()}),
        _described("Rules", {name: plugins.summary(rule) for name, rule in rules.items()}),
        "`normpot list NAME` gives an institution's parameters.",
    ]


def _institution(name: str) -> list[str]:
    kind = catalogue.institution(name)
    rows = [[f"{name}.{one.name}", spelled(one.default), one.doc] for one in kind.fields()]
    return [plugins.summary(kind), *([_section("Parameters", rows)] if rows else [])]


def _fact(name: str, fact: facts.Fact) -> list[str]:
    kinds = f" Columns: {', '.join(fact.kinds)}." if fact.kinds else ""
    return [name, f"[{', '.join(map(str, fact.axes))}]", fact.meaning + kinds]


def _facts(world: World) -> list[str]:
    own = world.facts(world.config()) if meltingpot_import.is_installed() else {}
    rows = [_fact(name, fact) for name, fact in {**facts.COMMON, **own}.items()]
    title = "Facts of a frame, for P players" if own else "Common facts of a frame, for P players"
    sections = [_section(title, rows)]
    if (name := world.config.DEFECTION) != DEFECTION:
        rule = catalogue.rules().get(name)
        about = f" {plugins.summary(rule)}" if rule else ""
        sections.append(f"Here the rule `{DEFECTION}` stands for `{name}`.{about}")
    return sections


def _world(world: World) -> list[str]:
    inherited = world.config().inherited() if meltingpot_import.is_installed() else {}
    parameters = _parameters("Parameters", world.config(), inherited)
    keys = [one for one in population.Keys.fields() if one.name in world.config.seating_keys()]
    seats = _described("Population", {one.name: one.doc for one in keys})
    return [
        world.summary,
        parameters,
        seats,
        *_players(world),
        *_facts(world),
        _described("Metrics", world.metrics),
    ]


def _agent(name: str, agents: Mapping[str, Agent]) -> list[str]:
    """Worlds in which it has the same defaults share a table."""
    worlds = collections.defaultdict(list)
    for key, agent in agents.items():
        worlds[agent.summary, agent.steps, agent.settings({})].append(key)
    sections = []
    for (summary, steps, settings), keys in worlds.items():
        budget = f" It trains for {steps:,} steps." if steps else ""
        sections += [summary + budget, _parameters(f"Settings in {', '.join(keys)}", settings)]
    first, agent = next(iter(agents.items()))
    world = get_world(first)
    run = RunSettings.of(run_defaults(world) | {"agent": name})
    learner = agent.settings({})
    config = world.config.of(learner.world_defaults(None))
    run = run.replaced({"steps": learner.fitted(config, agent.steps or run.steps, ())[1]})
    return [*sections, _parameters("Settings of a study's runs", run)]


def run(args: argparse.Namespace) -> None:
    if args.name is None:
        sections = _overview()
    elif args.name in world_names():
        sections = _world(get_world(args.name))
    elif agents := _agents_called(args.name):
        sections = _agent(args.name, agents)
    elif args.name == _INSTITUTIONS:
        sections = _institutions()
    elif args.name in presets.PATHS:
        sections = [presets.text(args.name).rstrip()]
    elif args.name == _STOCK:
        sections = [_stock()]
    elif args.name in family_names():
        sections = _world(get_world(args.name))
    elif args.name in catalogue.institutions():
        sections = _institution(args.name)
    else:
        names = dict.fromkeys(name for world in _worlds().values() for name in world.agents)
        known = [*world_names(), *names, *presets.PATHS, _STOCK, *family_names()]
        known += [_INSTITUTIONS, *catalogue.institutions()]
        raise unknown("world, agent or preset", args.name, known)
    print("\n\n".join(sections))
