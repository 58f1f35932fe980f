"""Ties each world's parts together, and registers it. No other layer names a world's parts."""

from normpot.agents import algorithm_agents
from normpot.core import agents, catalogue, registry
from normpot.evaluation.registration import register
from normpot.worlds import dilemmas, grid_trust, library, mars_colony, normative_harvest, survival
from normpot.worlds.melting_pot import FAMILY

agents.DEFAULTS.update(algorithm_agents.ON_SYMBOLS)
register("normative_harvest")(normative_harvest.WORLD)
register("grid_trust")(grid_trust.WORLD)
register("mars_colony")(mars_colony.WORLD)
register("survival")(survival.WORLD)
for name, world in dilemmas.WORLDS.items():
    register(name)(world)
registry.add_family(FAMILY)
catalogue.add_loader(library.register_all)
