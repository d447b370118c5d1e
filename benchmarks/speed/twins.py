"""The twin of the MNIST network: its index, its search, and the whole way to a first explanation."""

import copy
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import faiss
import numpy as np
import torch
from captum.attr import LayerDeepLift
from numpy.testing import assert_allclose, assert_array_equal
from torch import Tensor, nn

from benchmarks.datasets import Split
from benchmarks.speed.timing import Race, timed
from casetrace import Audit
from casetrace.arrays import Array
from casetrace.networks.devices import exact_arithmetic
from casetrace.networks.inputs import Inputs
from casetrace.twins.index import TwinIndex
from casetrace.twins.twin import index_twin

K = 10
_PEER_BATCH = 256


class Plain:
    """The same checkpoints, run as PyTorch's and Captum's tutorials would."""

    def __init__(self, audit: Audit) -> None:
        self.device, self.modules = audit.history.device, []
        for weights in audit.history.weights:
            self.modules.append(copy.deepcopy(audit.history.module).to(self.device).eval())
            self.modules[-1].load_state_dict(weights)

    def trajectories(self, images: Array) -> Array:
        with torch.inference_mode():
            columns = [self._over(images, lambda x, module=module: module(x).argmax(1)) for module in self.modules]
        return np.column_stack(columns)

    def contributions(self, images: Array, predictions: Array) -> Array:
        module, targets = self.modules[-1], iter(torch.tensor(predictions, device=self.device).split(_PEER_BATCH))
        method = LayerDeepLift(module, next(layer for layer in module if isinstance(layer, nn.Linear)))
        with warnings.catch_warnings(action="ignore"):
            return self._over(images, lambda x: method.attribute(x, target=next(targets).long()).detach())

    def _over(self, images: Array, work: Callable[[Tensor], Tensor]) -> Array:
        with exact_arithmetic():
            parts = [work(x.to(self.device) / 255) for x in torch.from_numpy(images).split(_PEER_BATCH)]
        return torch.cat(parts).cpu().numpy()


def indexing(audit: Audit, data: Split) -> Race:
    """Captum is handed the predictions, and we compute them."""
    index, ours = timed(partial(index_twin, audit.history.deployed, audit.explainer.training, "c-deeplift", None))
    expected, theirs = timed(partial(Plain(audit).contributions, data.x, index.predictions[index.places]))
    assert_allclose(index.vectors[index.places], expected, atol=1e-3)
    return Race("C-DeepLIFT index for the MNIST CNN", "Captum `LayerDeepLift`", 4, theirs, ours)


def searching(audit: Audit, data: Split) -> Iterator[Race]:
    twin, queries = audit.explainer.twin(), Inputs.of(data.x_test[:1000])
    points, index = twin.points(queries, audit.history.deployed.decide(queries)), twin.index
    peer, size = _flat(index.vectors[index.places]), f"{len(index.rows):,} x {index.vectors.shape[1]}"
    for work, batches in (
        ("200 queries one at a time", [points[query : query + 1] for query in range(200)]),
        (f"a batch of {len(points):,}", [points]),
    ):
        expected, theirs = timed(lambda batches=batches: [peer.search(batch.vectors, K) for batch in batches])
        found, ours = timed(lambda batches=batches: [index.nearest(batch, K) for batch in batches])
        for batch, (_, rows), nearest in zip(batches, expected, found, strict=True):
            _assert_as_near(index, batch.vectors, nearest.rows, rows)
        yield Race(f"{K} exact twin neighbours, {size}, {work}", "faiss `IndexFlatL2`", 3, theirs, ours)


def first_explanation(audit: Audit, data: Split, checkpoints: Path) -> tuple[Race, Audit]:
    """Also return the audit that was timed, whose indexes are now built."""
    query = data.x_test[:1]

    def peer() -> tuple[Array, Array, Array]:
        plain = Plain(audit)
        trajectories, own = plain.trajectories(data.x), plain.trajectories(query)
        cases, vector = plain.contributions(data.x, trajectories[:, -1]), plain.contributions(query, own[:, -1])
        agree = (trajectories == own).sum(axis=1)
        return np.flatnonzero(agree == agree.max()), vector, _flat(cases).search(vector, K)[1]

    def ourselves():
        fresh = Audit(audit.history.module, checkpoints, data.x, data.y)
        return fresh, fresh.explain(query, top=K)

    ((members, vector, rows), theirs), ((fresh, explained), ours) = timed(peer), timed(ourselves)
    assert_array_equal(np.sort(explained.members()), members)
    neighbours = np.array([[case.row for case in explained.explanation.twin.neighbours]])
    _assert_as_near(fresh.explainer.twin().index, vector, neighbours, rows)
    work = f"from {len(audit.history)} checkpoints to the first explanation"
    return Race(work, "plain forward passes and Captum", 2.5, theirs, ours), fresh


def _flat(vectors: Array) -> faiss.IndexFlatL2:
    index = faiss.IndexFlatL2(vectors.shape[1])
    index.add(vectors)
    return index


def _assert_as_near(index: TwinIndex, queries: Array, ours: Array, theirs: Array) -> None:
    """Compare distances in double precision, because faiss's rounding can swap cases that are almost equally near."""
    cases = (index.vectors[index.places[rows]].astype(float) for rows in (ours, theirs))
    assert_allclose(*(np.linalg.norm(each - queries[:, None], axis=2) for each in cases), rtol=1e-3)
