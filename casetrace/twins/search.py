"""Exact nearest neighbours: matrix products find the candidates, and only those are measured exactly."""

from dataclasses import dataclass

import numpy as np

from casetrace.arrays import Array, Floats, Integers

_ROW_BITS = np.uint64(32)
_NOBODY = np.uint64(0x7F800000_FFFFFFFF)
"""An infinite distance, and the row -1."""
_VALUES_MEASURED_AT_ONCE = 1 << 17


@dataclass(frozen=True)
class Points:
    """Queries as the twin sees them, (queries, features) in float32."""

    vectors: Floats
    weights: Floats | None = None
    """Each query's own feature weights."""

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, chosen: Integers | slice) -> "Points":
        return Points(self.vectors[chosen], None if self.weights is None else self.weights[chosen])

    def squares(self, differences: Floats, queries: Integers | slice = slice(None)) -> Floats:
        """Return the squared length of each row of differences, under its query's weights."""
        weighted = differences if self.weights is None else differences * self.weights[queries]
        lengths: Floats = np.einsum("ij,ij->i", weighted, differences)
        return lengths


@dataclass(frozen=True)
class Nearest:
    """(queries, k), nearest first, with ties by row. Where there are fewer than k, rows are -1."""

    rows: Integers
    distances: Floats


def pack(squares: Floats, rows: Integers) -> Array:
    """Make keys that sort by distance and then by row: the bits of a float that is not negative sort as it does."""
    return squares.view(np.uint32).astype(np.uint64) << _ROW_BITS | rows.astype(np.uint64)


def unpack(keys: Array) -> Nearest:
    return Nearest(keys.astype(np.uint32).view(np.int32).astype(np.int64), np.sqrt(_squares(keys)))


def _squares(keys: Array) -> Floats:
    return (keys >> _ROW_BITS).astype(np.uint32).view(np.float32)


class Shortlist:
    """Each query's k nearest among the blocks of cases that it has been offered so far."""

    def __init__(self, points: Points, k: int) -> None:
        self.points, self.k = points, k
        self.keys = np.full((len(points), k), _NOBODY)
        self.lengths = points.squares(points.vectors)
        self.doubled = -2 * (points.vectors if points.weights is None else points.vectors * points.weights)
        self.rounding = (points.vectors.shape[1] + 4) * float(np.finfo(np.float32).eps)

    def limits(self, queries: Integers | slice = slice(None)) -> Floats:
        """Return the squared distance beyond which a case cannot join, with room for rounding."""
        return _squares(self.keys[queries, -1]) * (1 + self.rounding)

    def offer(self, queries: Integers, vectors: Floats, lengths: Floats, rows: Integers) -> None:
        """Let some queries consider a block of cases, whose squared lengths are given."""
        # |x - q|² = |x|² - 2 x·q + |q|² is fast but cancels, so it only decides which cases are worth measuring.
        rough = self.doubled[queries] @ vectors.T
        if self.points.weights is not None:
            lengths = self.points.weights[queries] @ np.square(vectors).T
        rough += lengths
        limits = self.limits(queries)
        if len(rows) > self.k and np.isinf(limits).any():
            kth = np.partition(rough, self.k - 1, axis=1)[:, self.k - 1] + self.lengths[queries]
            limits = np.minimum(limits, self._widen(kth, queries))
        limits = self._widen(limits, queries) - self.lengths[queries]
        places, cases = np.divmod(np.flatnonzero(rough <= limits[:, None]), len(rows))
        if len(cases):
            self._merge(queries[places], pack(self._measure(queries[places], vectors, cases), rows[cases]))

    def _widen(self, squares: Floats, queries: Integers) -> Floats:
        """Allow for the rough form's error, which grows with |x|² + |q|². Within d² of q, |x|² <= 2|q|² + 2d²."""
        return squares + self.rounding * (3 * self.lengths[queries] + 2 * np.abs(squares))

    def _measure(self, queries: Integers, vectors: Floats, cases: Integers) -> Floats:
        squares = np.empty(len(cases), np.float32)
        size = max(_VALUES_MEASURED_AT_ONCE // vectors.shape[1], 1)
        for start in range(0, len(cases), size):
            part = slice(start, start + size)
            differences = vectors.take(cases[part], axis=0)
            differences -= self.points.vectors.take(queries[part], axis=0)
            squares[part] = self.points.squares(differences, queries[part])
        return squares

    def _merge(self, queries: Integers, keys: Array) -> None:
        """Add each key to its query's list. A query's keys are side by side."""
        first = np.append(True, queries[1:] != queries[:-1])
        starts, places = np.flatnonzero(first), first.cumsum() - 1
        columns = np.arange(len(keys)) - starts[places] + self.k
        merged = np.full((len(starts), columns.max() + 1), _NOBODY)
        merged[:, : self.k] = self.keys[queries[starts]]
        merged[places, columns] = keys
        merged.sort(axis=1)
        self.keys[queries[starts]] = merged[:, : self.k]
