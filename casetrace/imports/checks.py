"""Whether an imported run is the model that its owner has. Explaining any other would mislead."""

from collections.abc import Sequence

import numpy as np
import torch

from casetrace.arrays import Floats
from casetrace.data.instances import UNKNOWN, Instances
from casetrace.errors import Refused
from casetrace.imports.samples import sample_rows
from casetrace.networks.blueprints import Blueprint
from casetrace.networks.class_order import check_width
from casetrace.networks.factories import call_theirs
from casetrace.networks.network import Network

_PREDICTIONS = 512
_TRIAL_ROWS = 32
# Half precision, on either side, moves a logit by up to about a hundredth of the largest.
_ROUNDING = 0.02
_ADVICE = "Check the preprocessing, the order of the classes, the deployed checkpoint and the threshold."


def check_model(blueprint: Blueprint, network: Network, instances: Instances) -> None:
    """Try the deployed checkpoint on a few instances."""
    model, sample = blueprint.model, instances.take(sample_rows(len(instances), _TRIAL_ROWS))
    if instances.schema.kind == "table" and not (model and model.preprocess):
        raise Refused(
            "A model that was trained elsewhere expects its table encoded as it was then. "
            "Register a factory that returns casetrace.Model(module, preprocess=...)."
        )
    inputs = blueprint.inputs(sample)
    batch = inputs.batch(np.arange(len(sample)), network.device)
    for row in range(len(sample)):
        alone = blueprint.inputs(sample.take(np.array([row]))).batch(np.arange(1), network.device)
        if not all(_same(one[0], many[row]) for one, many in zip(alone, batch, strict=True)):
            raise Refused(
                "The model's preprocessing gave two results for one instance. "
                "Give the evaluation transform, with no random augmentation and nothing fitted on the batch."
            )
    shapes = ", ".join(str(tuple(part.shape)) for part in batch)
    logits: Floats = call_theirs(f"Running the model on inputs of shape {shapes}", network.logits, inputs)
    check_width(torch.from_numpy(logits), len(instances.schema.classes))
    network.decide(inputs, logits)
    if model and model.outputs is None:
        _refuse_unclear_output(logits)


def check_predictions(network: Network, blueprint: Blueprint, predicted: Instances) -> int:
    """Compare a sample of inputs, labelled with the owner's own predictions, and return how many were compared."""
    known = np.flatnonzero(predicted.labels != UNKNOWN)
    if not len(known):
        raise Refused('The predictions file needs a column "prediction", or images in a folder for each prediction.')
    rows = known[sample_rows(len(known), _PREDICTIONS)]
    theirs = predicted.labels[rows]
    logits = network.logits(blueprint.inputs(predicted.take(rows)))
    scores = network.rule.scores(logits)
    behind = scores.max(1) - scores[np.arange(len(rows)), theirs]
    if len(wrong := np.flatnonzero(behind > _tolerance(logits))):
        first, classes = wrong[0], predicted.schema.classes
        raise Refused(
            f"The imported model differs from yours on {len(wrong)} of {len(rows)} predictions: for row {rows[first]} "
            f'it says "{classes[scores[first].argmax()]}", and yours said "{classes[theirs[first]]}". {_ADVICE}'
        )
    return len(rows)


def check_logits(network: Network, blueprint: Blueprint, sample: Instances, theirs: Sequence[Sequence[float]]) -> int:
    """Compare with the logits that the Recorder saw, given in the dataset's order of classes."""
    ours, recorded = _centred(network.logits(blueprint.inputs(sample))), _centred(np.array(theirs))
    if wrong := int((np.abs(ours - recorded).max(1) > _tolerance(recorded)).sum()):
        raise Refused(
            f"The imported model's outputs differ from those recorded in training on {wrong} of {len(sample)} "
            "instances. Its factory must build the same network, and preprocess a raw instance as the training did."
        )
    return len(sample)


def _centred(logits: Floats) -> Floats:
    return np.asarray(logits - logits.mean(1, keepdims=True))


def _tolerance(logits: Floats) -> Floats:
    return np.asarray(_ROUNDING * np.maximum(1, np.abs(_centred(logits)).max(1)))


def _same(first: torch.Tensor, second: torch.Tensor) -> bool:
    return first.shape == second.shape and torch.allclose(first, second, atol=1e-5, equal_nan=True)


def _refuse_unclear_output(logits: Floats) -> None:
    """A single output that was read as a logit, and never leaves [0, 1], may well be a probability."""
    single = logits.shape[1] == 2 and (logits == 0).all(0).any()
    if single and logits.min() >= 0 and logits.max() <= 1:
        raise Refused(
            "The model's one output stays between 0 and 1, so it could be a logit or a probability. "
            'Say which in its factory: casetrace.Model(module, outputs="probabilities") or outputs="logits".'
        )
