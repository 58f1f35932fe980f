"""One arm's mean of each metric, with its interval and the number of seeds behind it."""

from collections.abc import Sequence
from typing import Any

from normpot.core.measures import Measures
from normpot.studies.design import quantities
from normpot.studies.results.stored import Results, failed_seeds
from normpot.studies.results.world_description import world_of
from normpot.studies.statistics import estimates


def limits(measures: Measures, metric: str) -> estimates.Limits:
    """Returns a metric's least and most. A stored metric that the world has lost has no limits."""
    if quantities.source(measures, metric) not in measures.metrics:
        return estimates.NO_LIMITS
    quantity = quantities.of(measures, metric)
    return quantity.least, quantity.most


def entry(
    measures: Measures, metric: str, seeds: Sequence[float | None], failed: int
) -> dict[str, Any]:
    """Returns an arm's entry for one metric in `results.json`.

    Args:
      measures: the world's.
      metric: any of the study's metrics.
      seeds: each finished run's value, or None where the run has no case.
      failed: how many more runs the arm should have had.

    Returns:
      The estimate, the `count` of seeds that it rests on, how many are `missing`, and `seeds`.
    """
    values = [value for value in seeds if value is not None]
    counts = {"count": len(values), "missing": len(seeds) + failed - len(values)}
    found = estimates.over_runs(values, limits(measures, metric))
    return found._asdict() | counts | {"seeds": list(seeds)}


def worked_out(results: Results) -> dict[str, Any]:
    """Returns stored results with each arm's entries worked out again from its seeds."""
    measures, arms = world_of(results).measures, {}
    for name, metrics in results["arms"].items():
        failed = len(failed_seeds(results, name))
        arms[name] = {
            key: entry(measures, key, one["seeds"], failed) for key, one in metrics.items()
        }
    return {**results, "arms": arms}
