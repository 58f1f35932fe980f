"""A metric is a function of one episode's facts."""

import numpy as np

import normpot


@normpot.metric("fish_left", worlds=["fishery"], least=0, direction="maximize")
def fish_left(trace: dict[str, np.ndarray]) -> float:
    """Fish in the lake at the end."""
    return trace["fish"][-1]
