"""Flagged inputs, checked and set against what the network decides."""

import hashlib

import numpy as np
import torch

from casetrace.arrays import Floats, Integers
from casetrace.errors import Refused
from casetrace.networks.inputs import Labelled
from casetrace.networks.network import Network


def refuse_contradictions(flags: Labelled) -> None:
    """Refuse flags that no network could satisfy: one input with two expected labels."""
    if not len(flags.labels):
        raise Refused("Name at least one flag.")
    first: dict[bytes, int] = {}
    for position, expected in enumerate(flags.labels):
        parts = flags.inputs.batch(np.array([position]), torch.device("cpu"))
        digest = hashlib.sha256(b"".join(part.numpy().tobytes() for part in parts)).digest()
        if flags.labels[other := first.setdefault(digest, position)] != expected:
            raise Refused(
                f"Flags {other + 1} and {position + 1} contradict each other: the network sees the same input in both, "
                "and they expect different labels. Leave one of them out."
            )


def margins(scores: Floats, labels: Integers) -> tuple[Floats, Integers]:
    """Return how far each row's label leads the best other class, and that class. scores is (rows, classes)."""
    rows = np.arange(len(labels))
    others = scores.copy()
    others[rows, labels] = -np.inf
    return scores[rows, labels] - others.max(axis=1), others.argmax(axis=1)


def flag_margins(network: Network, flags: Labelled) -> tuple[Floats, Integers]:
    """`margins` under the decision rule. The rival of a flag that is still wrong is its prediction."""
    return margins(network.rule.scores(network.logits(flags.inputs)), flags.labels)
