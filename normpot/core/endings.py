"""The number that decides when chance ends a seed's episode. Both engines read the same one.

It is uniform over seeds, so each episode has Melting Pot's distribution of lengths. A seed's
episodes are spread evenly over its range (van der Corput's sequence, from a random start), so their
mean length varies far less from seed to seed than that of independent ones.
"""

import numpy as np

from normpot.core.environment import Array

RANGE = 2**32
GOLDEN = np.uint32(0x9E3779B9)


def mixed(bits: Array) -> Array:
    """MurmurHash3's finaliser (Austin Appleby, public domain), for uint32 in NumPy or JAX."""
    bits = (bits ^ bits >> 16) * np.uint32(0x85EBCA6B)
    bits = (bits ^ bits >> 13) * np.uint32(0xC2B2AE35)
    return bits ^ bits >> 16


def quantile(seed: Array, episode: Array) -> Array:
    """Takes uint32 arrays. Returns the share of episodes that outlast this one, times RANGE."""
    reversed_bits = sum((episode >> place & 1) << 31 - place for place in range(16))
    return mixed(seed + GOLDEN) + reversed_bits
