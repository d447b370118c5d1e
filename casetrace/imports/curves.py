"""The learning curve of a run that was trained elsewhere."""

import numpy as np
import torch
from torch.nn import functional

from casetrace.arrays import Floats, Integers
from casetrace.imports.samples import sample_rows
from casetrace.networks.inputs import Labelled, TrainingSet
from casetrace.networks.network import History
from casetrace.progress import Progress

_TRAINING_ROWS = 512


def learning_curve(
    history: History, training: TrainingSet, validation: Labelled | None, progress: Progress
) -> list[dict[str, float]]:
    """Measure each checkpoint as the trainer does, except that the training loss is that of a sample of rows."""
    rows = training.rows[sample_rows(len(training.rows), _TRAINING_ROWS)]
    curve: list[dict[str, float]] = []
    for network in history:
        metrics = {"loss": _loss(network.logits(training.inputs.take(rows)), training.labels[rows])}
        if validation:
            logits = network.logits(validation.inputs)
            accuracy = float(np.mean(network.decide(validation.inputs, logits) == validation.labels))
            metrics |= {"validation_loss": _loss(logits, validation.labels), "accuracy": accuracy}
        curve.append(metrics)
        progress("Measuring", len(curve), len(history))
    return curve


def _loss(logits: Floats, labels: Integers) -> float:
    return float(functional.cross_entropy(torch.from_numpy(logits), torch.tensor(labels, dtype=torch.int64)))
