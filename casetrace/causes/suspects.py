"""Rank likely label errors from a run's checkpoints, with no further training."""

import numpy as np

from casetrace.arrays import Floats, Integers
from casetrace.causes.flags import margins
from casetrace.causes.results import Suspect, check_top
from casetrace.networks.inputs import TrainingSet
from casetrace.networks.network import History
from casetrace.progress import Progress, silent


def suspects(
    history: History, training: TrainingSet, top: int = 100, progress: Progress = silent
) -> tuple[Suspect, ...]:
    check_top(top)
    scores, suggested = suspicion(history, training, progress)
    classes, rows = training.classes, training.rows
    return tuple(
        Suspect(int(rows[i]), classes[training.labels[rows[i]]], classes[suggested[i]], float(scores[i]))
        for i in np.argsort(-scores, kind="stable")[:top]
    )


def suspicion(history: History, training: TrainingSet, progress: Progress = silent) -> tuple[Floats, Integers]:
    """Return a score and a suggested class for each of `training.rows`."""
    inputs, labels = training.inputs.take(training.rows), training.labels[training.rows]
    logits = np.zeros((len(labels), len(training.classes)), np.float32)
    for done, network in enumerate(history):
        progress("Reading the checkpoints", done, len(history))
        logits += network.logits(inputs) / len(history)
    leads, suggested = margins(logits, labels)
    return -leads, suggested
