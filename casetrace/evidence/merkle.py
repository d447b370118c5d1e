"""The Merkle tree of RFC 6962: roots, and proofs that an entry is in a tree and that one tree extends another."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from hashlib import sha256

HASH_BYTES = 32

Nodes = Callable[[int, int], bytes]
"""Gives the hash of a perfect subtree, from its height and its place among those of that height."""
Span = tuple[int, int]
"""The leaves from a start up to an end."""


def leaf_hash(data: bytes) -> bytes:
    return sha256(b"\0" + data).digest()


def node_hash(left: bytes, right: bytes) -> bytes:
    return sha256(b"\1" + left + right).digest()


class Frontier:
    """A growing tree of which only the right edge is kept, so memory grows with the logarithm of its size."""

    def __init__(self) -> None:
        self.size = 0
        self._peaks: list[bytes] = []

    def add(self, leaf: bytes) -> None:
        carry = self.size
        while carry & 1:
            leaf, carry = node_hash(self._peaks.pop(), leaf), carry >> 1
        self._peaks.append(leaf)
        self.size += 1

    def root(self) -> bytes:
        return _joined(self._peaks)


def root_of(leaves: Iterable[bytes]) -> bytes:
    frontier = Frontier()
    for leaf in leaves:
        frontier.add(leaf)
    return frontier.root()


def _joined(peaks: Sequence[bytes]) -> bytes:
    return reduce(lambda right, left: node_hash(left, right), reversed(peaks)) if peaks else sha256().digest()


def span_hash(nodes: Nodes, start: int, end: int) -> bytes:
    """The hash of a subtree, or with start 0 the root of the first `end` leaves."""
    peaks = []
    while start < end:
        height = (end - start).bit_length() - 1
        peaks.append(nodes(height, start >> height))
        start += 1 << height
    return _joined(peaks)


def _descent(position: int, size: int) -> Iterator[tuple[Span, Span]]:
    """From the root down to a leaf: the half that holds it, and the other half."""
    start, end = 0, size
    while end - start > 1:
        middle = start + (1 << (end - start - 1).bit_length() - 1)
        left, right = (start, middle), (middle, end)
        (start, end), other = (left, right) if position < middle else (right, left)
        yield (start, end), other


def _inclusion_spans(position: int, size: int) -> list[Span]:
    return [other for _, other in _descent(position, size)][::-1]


def inclusion_proof(nodes: Nodes, position: int, size: int) -> list[bytes]:
    return [span_hash(nodes, *span) for span in _inclusion_spans(position, size)]


def is_included(leaf: bytes, position: int, size: int, proof: Sequence[bytes], root: bytes) -> bool:
    spans = _inclusion_spans(position, size)
    if not 0 <= position < size or len(spans) != len(proof):
        return False
    for (start, _), other in zip(spans, proof, strict=True):
        leaf = node_hash(other, leaf) if start < position else node_hash(leaf, other)
    return leaf == root


def _consistency_spans(earlier: int, size: int) -> list[Span]:
    """The subtree that ends the earlier tree, and then its siblings on the way up."""
    last, others = (0, size), []
    for half, other in _descent(earlier - 1, size):
        if last[1] == earlier:
            break
        last = half
        others.append(other)
    return [last, *reversed(others)]


def consistency_proof(nodes: Nodes, earlier: int, size: int) -> list[bytes]:
    return [span_hash(nodes, *span) for span in _consistency_spans(earlier, size) if span != (0, earlier)]


def is_consistent(earlier: int, earlier_root: bytes, size: int, root: bytes, proof: Sequence[bytes]) -> bool:
    """Whether the tree of `size` leaves starts with the earlier one."""
    spans = _consistency_spans(earlier, size)
    hashes = [earlier_root, *proof] if spans[0] == (0, earlier) else proof
    if not 0 < earlier <= size or len(spans) != len(hashes):
        return False
    before = after = hashes[0]
    for (start, _), other in zip(spans[1:], hashes[1:], strict=True):
        if start < earlier:
            before, after = node_hash(other, before), node_hash(other, after)
        else:
            after = node_hash(after, other)
    return (before, after) == (earlier_root, root)
