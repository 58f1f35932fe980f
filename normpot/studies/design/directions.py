"""Whether more of a metric is better, or less."""

from normpot.core import registry
from normpot.core.measures import GROUP_METRICS
from normpot.core.registry import get_world
from normpot.core.world import MAXIMIZE, MINIMIZE, World
from normpot.studies.design import quantities

_GOODS = ("reward_rate", "apples_eaten")  # Of the stock worlds.


def known(world: World, metric: str) -> str | None:
    """Returns the direction that a metric declares, or that is plain for one of normpot's own."""
    measures = world.measures
    name, own = quantities.source(measures, metric), get_world(world.name).measures.metrics
    declared = {one.name: one.direction for one in world.trace_metrics}
    if name in declared:
        return declared[name]
    costs = measures.groups.costs if measures.groups else ()
    if name in costs or metric in measures.reference_metrics[:1]:
        return MINIMIZE
    if name == measures.score:
        return MAXIMIZE
    # A user's world or institution may mean something else by one of our names.
    if registry.plugins_of(world.name) and own.get(name) != GROUP_METRICS.get(name):
        return None
    if name in ("burnt", "minted"):
        return MINIMIZE
    common = *GROUP_METRICS, "focal_return", "welfare_times_equality"
    is_good = name in common or (name in _GOODS and name in own)
    return MAXIMIZE if is_good else None
