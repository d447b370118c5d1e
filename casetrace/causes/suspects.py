"""Rank likely label errors from a run's checkpoints, with no further training."""

import numpy as np

from casetrace.arrays import Integers
from casetrace.causes.flags import margins
from casetrace.causes.results import Suspect, check_top
from casetrace.networks.inputs import TrainingSet
from casetrace.networks.network import History
from casetrace.progress import Progress, silent


def suspects(
    history: History, training: TrainingSet, top: int = 100, progress: Progress = silent
) -> tuple[Suspect, ...]:
    """Score each instance by how far the best other class leads its label, in the checkpoints' mean logits.

    Later checkpoints count for more, as they know more. Earlier ones have not yet memorised the errors.
    """
    check_top(top)
    classes, rows = training.classes, training.rows
    inputs, labels = training.inputs.take(rows), training.labels[rows]
    weights = np.arange(1, len(history) + 1)
    logits = np.zeros((len(rows), len(classes)), np.float32)
    for done, weight in enumerate(weights / weights.sum()):
        progress("Reading the checkpoints", done, len(history))
        logits += float(weight) * history[done].logits(inputs)
    leads, suggested = margins(logits, labels)
    order = np.argsort(leads, kind="stable")
    return tuple(
        Suspect(int(rows[i]), classes[labels[i]], classes[suggested[i]], -float(leads[i]))
        for i in order[_fair_places(labels[order], top)]
    )


def _fair_places(labels: Integers, top: int) -> Integers:
    """Choose `top` places of a ranking. A class a fifth as large as the largest gets at most a fifth of them.

    A network doubts every instance of a rare class, which would otherwise fill the list.
    """
    counts = np.bincount(labels)
    quotas = -(-top * counts // counts.max())
    return np.sort(np.concatenate([np.flatnonzero(labels == c)[:quota] for c, quota in enumerate(quotas)]))[:top]
