"""Resemblance: which instances of the wrongly predicted class taught the network about inputs like the flags.

A cause that the network has learnt well has no gradient left, but its instances are one another's neighbours. So a
walk over nearest neighbours that starts at the flags stays inside it, and the place where it would leave is its edge.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from casetrace.arrays import Array, Floats, Integers
from casetrace.causes.spaces import Space
from casetrace.networks.inputs import Inputs
from casetrace.networks.network import Network

_POOL = 4096
_NEIGHBOURS = 10
_STEPS = 60
_CARRIED = 0.99
_SMALLEST_GROUP = 5


@dataclass(frozen=True)
class Resemblance:
    scores: Floats
    """Standardised, for each member of the class."""
    likeness: float
    """The mean cosine between two flags, where two members drawn at random have 0. It is 0 for a single flag."""
    group: Integers
    """The members around the flags that are best cut off from the rest of the class."""
    leak: float
    """The share of the group's links that leave it, allowing for its size. Lower is better cut off."""


def resemblance(network: Network, layers: list[str], members: Inputs, flags: Inputs) -> Resemblance:
    space = Space(network, layers, members)
    queries = space.embed(flags)
    pool, vectors, cosines = _nearest(space, members, queries.mean(0))
    pairs = len(queries) * (len(queries) - 1)
    likeness = float(queries.sum(0).square().sum() - queries.square().sum()) / pairs if pairs else 0.0
    if len(pool) < 4 * _SMALLEST_GROUP:
        return Resemblance(standardise(cosines), likeness, pool[:0], np.inf)
    graph = _Graph(vectors)
    weights, entries = _links(queries @ vectors.T)
    visits = np.zeros(len(members))
    visits[pool] = graph.walk(np.bincount(entries.ravel(), weights.ravel(), len(pool)))
    order = np.argsort(-visits[pool], kind="stable")
    size, leak = graph.cut(order, entries)
    return Resemblance(standardise(standardise(visits) + standardise(cosines)), likeness, pool[order[:size]], leak)


def standardise(scores: Floats) -> Floats:
    return np.asarray((scores - scores.mean()) / (scores.std() or 1))


def _nearest(space: Space, members: Inputs, centre: Tensor) -> tuple[Integers, Tensor, Floats]:
    """Return the members nearest the centre, their vectors, and every member's inner product with it."""
    pool, vectors, cosines = np.empty(0, np.int64), centre.new_empty(0, len(centre)), np.empty(0)
    for chunk in space.chunks(members):
        pool = np.concatenate([pool, len(cosines) + np.arange(len(chunk))])
        cosines = np.concatenate([cosines, (chunk @ centre).cpu().numpy()])
        kept = np.argsort(-cosines[pool], kind="stable")[:_POOL]
        pool, vectors = pool[kept], torch.cat([vectors, chunk])[torch.as_tensor(kept)]
    return pool, vectors, cosines


def _links(cosines: Tensor) -> tuple[Floats, Integers]:
    """Link each row to its nearest columns. Returns their weights and positions, (rows, neighbours)."""
    values, positions = cosines.topk(_NEIGHBOURS)
    return values.clamp(min=1e-3).square().double().cpu().numpy(), positions.cpu().numpy()


class _Graph:
    """Nearest neighbours, with every link running both ways."""

    def __init__(self, vectors: Tensor) -> None:
        weights, ends = _links((vectors @ vectors.T).fill_diagonal_(-1))
        starts = np.repeat(np.arange(len(vectors)), _NEIGHBOURS)
        self.starts, self.ends = np.concatenate([starts, ends.ravel()]), np.concatenate([ends.ravel(), starts])
        self.weights = np.tile(weights.ravel(), 2)
        self.degrees = np.bincount(self.starts, self.weights)

    def walk(self, entries: Array) -> Floats:
        """Return how often a walk from the entries visits each node, for the node's degree."""
        visits: Floats = entries / self.degrees
        for _ in range(_STEPS):
            visits = (_CARRIED * np.bincount(self.starts, self.weights * visits[self.ends]) + entries) / self.degrees
        return visits

    def cut(self, order: Integers, entries: Integers) -> tuple[int, float]:
        """Find the head of the order that leaks least, among those that most flags enter by. Returns its size and leak.

        The leak is the conductance times the fourth root of the size, since in ordinary data a larger set leaks less
        at about that rate.
        """
        ranks = np.argsort(order)
        sizes = np.arange(1, len(order) // 2 + 1)
        inside = np.bincount(np.maximum(ranks[self.starts], ranks[self.ends]), self.weights, len(order)).cumsum()
        volumes = self.degrees[order].cumsum()
        volume, inside = volumes[: len(sizes)], inside[: len(sizes)]
        leaks = (volume - inside) / (volume * (1 - volume / volumes[-1])) * sizes**0.25
        reached = np.quantile(np.median(ranks[entries], axis=1), 0.75, method="lower")
        leaks[sizes < max(reached, _SMALLEST_GROUP)] = np.inf
        return int(sizes[leaks.argmin()]), float(leaks.min())
