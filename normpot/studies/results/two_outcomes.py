"""The arms whose seeds end in two groups, and the share of seeds that reached the better one."""

import statistics
from typing import Any

from normpot.core.world import MINIMIZE
from normpot.studies.results import means
from normpot.studies.results.stored import Results
from normpot.studies.results.world_description import world_of
from normpot.studies.statistics import estimates, groups


def found(results: Results) -> list[dict[str, Any]]:
    """Looks at every arm in the primary metric, and at the arms of each contrast in its metric.

    Returns:
      A row for each arm and metric with two groups: their medians `lower` and `higher`, which is
      `better` (None if that is not known), and how many of its `seeds` have `reached` that one, or
      else the higher. That `share` has an exact interval, from `low` to `high`.
    """
    measures, (primary, *_) = world_of(results).measures, results["contrasts"]
    asked = {(arm, primary["metric"]): primary.get("direction") for arm in results["main_arms"]}
    for row in results["contrasts"]:
        asked |= {(row[side], row["metric"]): row.get("direction") for side in "ab"}
    rows = []
    for (arm, metric), direction in asked.items():
        values = [one for one in results["arms"][arm][metric]["seeds"] if one is not None]
        is_a_share_of_runs = set(values) <= set(means.limits(measures, metric))
        if is_a_share_of_runs or not (parts := groups.split(values)):
            continue
        lower, higher = parts
        reached = len(lower if direction == MINIMIZE else higher)
        share = estimates.over_runs([k < reached for k in range(len(values))], (0, 1))
        rows.append(
            {"arm": arm, "metric": metric}
            | {"lower": statistics.median(lower), "higher": statistics.median(higher)}
            | {"better": direction and ("lower" if direction == MINIMIZE else "higher")}
            | {"reached": reached, "seeds": len(values)}
            | {"share": share.mean, "low": share.low, "high": share.high}
        )
    return rows
