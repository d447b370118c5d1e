"""d_L and d_SL, from queries to groups of instances."""

import numpy as np

from casetrace.arrays import Floats, Integers, Mask

_COMPARISONS_IN_CACHE = 1 << 19
# Far below the gap between two different fractions, and far above the rounding in adding epsilon to one.
_ROUNDING = 1e-12


def agreements(groups: Integers, queries: Integers) -> Integers:
    """Count the checkpoints at which each group's label is each query's.

    groups is (checkpoints, groups), queries is (queries, checkpoints) and the result is (queries, groups).
    """
    checkpoints, size = groups.shape
    counts = np.empty((len(queries), size), np.min_scalar_type(checkpoints))
    width = min(size, max(_COMPARISONS_IN_CACHE // checkpoints, 1024))
    height = max(_COMPARISONS_IN_CACHE // (checkpoints * width), 1)
    labels = queries.astype(groups.dtype)[:, :, None]
    for left in range(0, size, width):
        block = groups[:, left : left + width]
        for top in range(0, len(queries), height):
            equal = (block == labels[top : top + height]).view(np.uint8)
            equal.sum(axis=1, dtype=counts.dtype, out=counts[top : top + height, left : left + width])
    return counts


def nearest(agree: Integers, checkpoints: int, epsilon: float) -> tuple[Floats, Mask]:
    """Return each query's smallest d_L, and which groups are within epsilon of it. Counts keep ties exact."""
    most = agree.max(axis=1).astype(np.int64)
    least = np.maximum(most - int((epsilon + _ROUNDING) * checkpoints), 0).astype(agree.dtype)
    return (checkpoints - most) / checkpoints, agree >= least[:, None]


def strictly_nearest(agree: Integers, right: Integers, epsilon: float) -> tuple[Floats, Mask]:
    """The same for d_SL, where `agree` counts only among the `right` checkpoints that got each group right.

    0/0 is 1. One division of two integers is correctly rounded, so equal fractions are equal numbers.
    """
    right = np.maximum(right, 1)
    distances = (right - agree) / right
    smallest = distances.min(axis=1)
    return smallest, distances <= smallest[:, None] + (epsilon + _ROUNDING)
