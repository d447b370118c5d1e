"""How some images or arrays differ from the rest of their classes. Nothing here imports torch."""

from dataclasses import dataclass
from math import prod

import numpy as np
from numpy.typing import NDArray

from casetrace.arrays import Floats, Integers
from casetrace.data.instances import Instances

_SAMPLE = 2000
_VALUES_AT_ONCE = 4_000_000
_BRIGHTER, _DARKER = np.array([178, 24, 43]), np.array([33, 102, 172])


@dataclass(frozen=True)
class Difference:
    mean: Floats
    """The instances' mean, less their classes' means. It has one instance's shape."""
    variance: Floats
    """Within those classes."""


def difference(instances: Instances, rows: Integers, training_rows: Integers) -> Difference:
    mean, variance = np.zeros(instances.schema.shape), np.zeros(instances.schema.shape)
    others = np.setdiff1d(training_rows, rows)
    for label in np.unique(instances.labels[rows]):
        chosen, rest = rows[instances.labels[rows] == label], others[instances.labels[others] == label]
        usual, spread = _moments(instances, rest if len(rest) else chosen)
        mean += (_moments(instances, chosen)[0] - usual) * len(chosen) / len(rows)
        variance += spread * len(chosen) / len(rows)
    return Difference(mean, variance)


def mean_difference(instances: Instances, rows: Integers, training_rows: Integers) -> Floats:
    return difference(instances, rows, training_rows).mean


def difference_picture(mean: Floats) -> NDArray[np.uint8]:
    """Draw (height, width, channels) on white: red where the instances are brighter, and blue where darker."""
    strongest = np.take_along_axis(mean, np.abs(mean).argmax(axis=2, keepdims=True), axis=2)
    strength = np.abs(strongest) / (np.abs(strongest).max() or 1)
    return np.asarray(255 + strength * (np.where(strongest > 0, _BRIGHTER, _DARKER) - 255)).round().astype(np.uint8)


def _moments(instances: Instances, rows: Integers) -> tuple[Floats, Floats]:
    """Return the mean and variance of an even sample of the rows."""
    rows = rows[:: -(-len(rows) // _SAMPLE)]
    total, squares = np.zeros(instances.schema.shape), np.zeros(instances.schema.shape)
    size = max(_VALUES_AT_ONCE // prod(instances.schema.shape), 1)
    for start in range(0, len(rows), size):
        values = instances.take(rows[start : start + size]).array().astype(np.float64)
        total += values.sum(axis=0)
        squares += np.square(values).sum(axis=0)
    return total / len(rows), np.maximum(squares / len(rows) - np.square(total / len(rows)), 0)
