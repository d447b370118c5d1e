"""Reduce networks to the few decisions that a verdict needs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from casetrace.arrays import Integers
from casetrace.causes.layers import dense_layers
from casetrace.causes.spaces import Space
from casetrace.errors import Refused
from casetrace.networks.inputs import Inputs, Labelled, TrainingSet
from casetrace.networks.network import Network
from casetrace.recipes import Edits
from casetrace.remedies.results import Answers, Outcome, TrialKind
from casetrace.remedies.trials import edited_rows

_NEIGHBOURS = 10
_EDITED_NEIGHBOURS = 3
_LARGEST_PART = 1 / 3


@dataclass(frozen=True)
class Probes:
    """The inputs that every trial is asked about, with the labels that they should get."""

    flags: Labelled
    validation: Labelled
    regression: Labelled | None = None
    """Flags that earlier remedies fixed."""


def observe(network: Network, probes: Probes, seed: int, kind: TrialKind) -> Outcome:
    def decide(part: Labelled | None) -> tuple[int, ...]:
        return tuple(network.decide(part.inputs).tolist()) if part and len(part.labels) else ()

    return Outcome(seed, kind, decide(probes.flags), decide(probes.regression), decide(probes.validation))


def answers(
    parent: Network, training: TrainingSet, edits: Edits, probes: Probes, groups: Sequence[str | None] = ()
) -> Answers:
    """`training` is the parent's, without the edits."""
    if len(groups) not in (0, len(probes.validation.labels)):
        raise Refused(f"There are {len(groups)} group names for {len(probes.validation.labels)} validation rows.")
    return Answers(
        flags=tuple(probes.flags.labels.tolist()),
        regression=tuple(probes.regression.labels.tolist()) if probes.regression else (),
        validation=tuple(probes.validation.labels.tolist()),
        classes=training.classes,
        set_apart=tuple(resembling(parent, training, edited_rows(edits), probes.validation).tolist()),
        groups=tuple(groups),
    )


def resembling(network: Network, training: TrainingSet, edited: Integers, validation: Labelled) -> Integers:
    """Find the validation rows that would have been edited too, had they been training rows.

    Such a row has the edited instances' label, and they are a good part of its nearest neighbours with that label, far
    more than their share of it. Where over a third of a class is edited none is set apart, lest that hide the harm.
    """
    layers, found = dense_layers(network, training.inputs), [np.empty(0, np.int64)]
    for label in np.unique(training.labels[edited]):
        members = training.rows[training.labels[training.rows] == label]
        candidates, is_edited = np.flatnonzero(validation.labels == label), np.isin(members, edited)
        if len(candidates) and is_edited.sum() >= _EDITED_NEIGHBOURS and is_edited.mean() <= _LARGEST_PART:
            space = Space(network, layers, training.inputs.take(members))
            needed = _EDITED_NEIGHBOURS + _NEIGHBOURS * is_edited.mean()
            counts = [
                is_edited[_neighbours(space, queries, training.inputs.take(members))].sum(1)
                for queries in space.chunks(validation.inputs.take(candidates))
            ]
            found.append(candidates[np.concatenate(counts) >= round(needed)])
    return np.sort(np.concatenate(found))


def _neighbours(space: Space, queries: torch.Tensor, members: Inputs) -> Integers:
    """Return the positions (queries, neighbours) of the members nearest each query."""
    best, positions, start = queries[:, :0], queries[:, :0].long(), 0
    for chunk in space.chunks(members):
        cosines, places = (queries @ chunk.T).topk(min(_NEIGHBOURS, len(chunk)))
        best, positions = torch.cat([best, cosines], 1), torch.cat([positions, start + places], 1)
        best, kept = best.topk(min(_NEIGHBOURS, best.shape[1]))
        positions, start = positions.gather(1, kept), start + len(chunk)
    return positions.cpu().numpy()
