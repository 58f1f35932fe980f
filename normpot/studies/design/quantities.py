"""The words and limits of a study's metrics, including those that it derives from an episode's.

A report's answer uses the words, and its figures keep to the limits.
"""

import math
from typing import NamedTuple

from normpot.core.measures import Measures


class Quantity(NamedTuple):
    words: str  # A singular noun, to follow "the".
    least: float = -math.inf
    most: float = math.inf

    @property
    def difference(self) -> "Quantity":
        """One value of this quantity minus another."""
        return Quantity(
            f"difference in {self.words}", self.least - self.most, self.most - self.least
        )


def is_area(measures: Measures, metric: str) -> bool:
    """Says whether it is the area under a curve, which a world's own `roc_auc` would not be."""
    return metric not in measures.metrics and metric.removesuffix("_auc") in measures.metrics


def is_from_curves(measures: Measures, metric: str) -> bool:
    return is_area(measures, metric) or metric in measures.reference_metrics


def source(measures: Measures, metric: str) -> str:
    """Returns the metric of an episode from which a study works out `metric`, or else `metric`."""
    if metric in measures.metrics:
        return metric
    if metric in measures.reference_metrics:
        return measures.score
    for suffix in ("auc", *measures.groups_and_worst):
        if (name := metric.removesuffix(f"_{suffix}")) in measures.metrics:
            return name
    return metric


def of(measures: Measures, metric: str) -> Quantity:
    """Returns the words and limits of any of a study's metrics. An area has its curve's."""
    if measures.reference and metric in measures.reference_metrics:
        level = f"a scripted {measures.reference.policy}'s level"
        steps, _ = measures.reference_metrics
        if metric == steps:
            return Quantity(f"number of training steps to reach {level}", least=0)
        return Quantity(f"share of runs that reach {level}", least=0, most=1)
    name = source(measures, metric)
    declared = measures.metrics[name]
    words = declared.words or name.replace("_", " ")
    if metric != name and not is_area(measures, metric):
        words += f" ({metric.removeprefix(f'{name}_').replace('_', ' ')})"
    return Quantity(words, declared.least, declared.most)
