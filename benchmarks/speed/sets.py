"""Explainer sets. The peers are timed for the smallest distance alone, and we also find the sets and count them."""

import faiss
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from benchmarks.datasets import Split
from benchmarks.speed.timing import Race, timed
from casetrace import Audit
from casetrace.arrays import Array
from casetrace.longitudinal.index import TrajectoryIndex
from casetrace.longitudinal.tracking import track
from casetrace.networks.inputs import Inputs

QUERIES = 1000


def against_faiss(audit: Audit, data: Split, target: float) -> Race:
    index = audit.explainer.trajectories()
    trajectories = index.trajectories.T[index.groups_of(index.rows)]
    queries, _ = track(audit.history, Inputs.of(data.x_test[:QUERIES]))
    codes, query_codes = (_one_hot(each, len(index.class_sizes)) for each in (trajectories, queries))
    peer = faiss.IndexBinaryFlat(8 * codes.shape[1])
    peer.add(codes)
    (bits, _), theirs = timed(lambda: peer.search(query_codes, 1))
    (distances, sizes), ours = timed(lambda: _sets(index, queries))
    assert_allclose(distances, bits[:, 0] / 2 / queries.shape[1])
    for query in np.unique(queries, axis=0, return_index=True)[1]:
        rows = np.sort(peer.range_search(query_codes[query, None], int(bits[query, 0]) + 1)[2])
        assert_array_equal(index.members(queries[query]), rows)
        assert sizes[query] == len(rows)
    work = f"explainer sets for {QUERIES:,} queries, {len(trajectories):,} x {queries.shape[1]}"
    return Race(work, "faiss `IndexBinaryFlat`", target, theirs, ours)


def against_scipy(rows: int = 200_000, checkpoints: int = 100, classes: int = 1000) -> Race:
    random = np.random.default_rng(0)
    trajectories, queries = (random.integers(classes, size=(count, checkpoints)) for count in (rows, QUERIES))
    labels, probabilities = random.integers(classes, size=rows), np.zeros((rows, 1), np.float32)
    index = TrajectoryIndex.build(np.arange(rows), labels, trajectories, probabilities, classes)
    floats = trajectories.astype(float)

    def peer() -> tuple[Array, Array]:
        distances, sizes = [], []
        for part in np.split(queries.astype(float), QUERIES // 50):
            table = cdist(part, floats, "hamming")
            distances.append(table.min(axis=1))
            sizes.append(np.count_nonzero(table == distances[-1][:, None], axis=1))
        return np.concatenate(distances), np.concatenate(sizes)

    (expected, theirs), (found, ours) = timed(peer), timed(lambda: _sets(index, queries))
    assert_allclose(found, expected)
    work = f"the same with no two trajectories alike, {rows:,} x {checkpoints}, {classes:,} classes"
    return Race(work, "SciPy `cdist`", 5, theirs, ours)


def _sets(index: TrajectoryIndex, queries: Array) -> tuple[Array, Array]:
    distances, sizes = np.empty(len(queries)), np.empty(len(queries), int)
    for unique, chosen, places in index.scans(queries):
        sets = index.sets(unique)
        distances[chosen], sizes[chosen] = sets.distances[places], sets.counts.sum(axis=1)[places]
    return distances, sizes


def _one_hot(trajectories: Array, classes: int) -> Array:
    """Pack to whole 64-bit words, for which faiss has its fastest code."""
    bits = np.eye(classes, dtype=bool)[trajectories].reshape(len(trajectories), -1)
    return np.packbits(np.pad(bits, [(0, 0), (0, -bits.shape[1] % 64)]), axis=1)
