"""Whether an imported run is the model that its owner has. Explaining any other would mislead."""

import numpy as np
import torch
from torch import nn

from casetrace.arrays import Floats, Integers
from casetrace.data.instances import Instances
from casetrace.errors import Refused
from casetrace.imports.samples import sample_rows
from casetrace.networks.blueprints import Blueprint
from casetrace.networks.class_order import Adapted, output_positions
from casetrace.networks.inputs import Batch
from casetrace.networks.network import Network
from casetrace.networks.outputs import bare_output
from casetrace.recording.folder import Witness

_PREDICTIONS = 512
_TRIAL_ROWS = 32
# Half precision, on either side, moves a logit by up to about a hundredth of the largest.
_ROUNDING = 0.02
# Image files may have been resized on import, before the model's own transform resizes them again.
_RESAMPLING = 0.3
_ADVICE = "Check the preprocessing, the order of the classes, the deployed checkpoint and the threshold."


def check_model(blueprint: Blueprint, network: Network, instances: Instances, rows: Integers) -> None:
    """Try the deployed checkpoint on a few instances."""
    model, sample = blueprint.model, instances.take(rows[sample_rows(len(rows), _TRIAL_ROWS)])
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
    blueprint.try_out(network.module, batch)
    logits = network.logits(inputs)
    network.decide(inputs, logits)
    if model and model.outputs is None:
        _refuse_unclear_output(network.module, batch, logits)


def check_predictions(blueprint: Blueprint, network: Network, predicted: Instances) -> int:
    """Compare a sample of inputs, labelled with the owner's own predictions, and return how many were compared."""
    rows = sample_rows(len(predicted), _PREDICTIONS)
    theirs = predicted.labels[rows]
    logits = network.logits(blueprint.inputs(predicted.take(rows)))
    scores = network.rule.scores(logits)
    behind = scores.max(1) - scores[np.arange(len(rows)), theirs]
    from_files = predicted.schema.kind == "image" and not predicted.schema.stored
    if len(wrong := np.flatnonzero(behind > (_RESAMPLING if from_files else _ROUNDING) * _scale(logits))):
        first, classes = wrong[0], predicted.schema.classes
        raise Refused(
            f"The imported model differs from yours on {len(wrong)} of {len(rows)} predictions: for row {rows[first]} "
            f'it says "{classes[scores[first].argmax()]}", and yours said "{classes[theirs[first]]}". {_ADVICE}'
        )
    return len(rows)


def check_witness(blueprint: Blueprint, network: Network, taught: Instances, witness: Witness) -> int:
    """Compare with the logits that the Recorder saw in training, and return on how many instances."""
    if not 0 <= min(witness.rows) <= max(witness.rows) < len(taught):
        raise Refused(f"The checkpoints were recorded with another training set than this one of {len(taught):,} rows.")
    recorded = np.array(witness.logits)[:, output_positions(witness.classes, taught.schema.classes)]
    ours = network.logits(blueprint.inputs(taught.take(np.array(witness.rows))))
    gaps = np.abs(_centred(ours) - _centred(recorded)).max(1)
    if len(wrong := np.flatnonzero(~(gaps <= _ROUNDING * _scale(recorded)))):
        raise Refused(
            f"The imported model's outputs differ from those recorded in training on {len(wrong)} of {len(ours)} "
            f"instances, such as row {witness.rows[wrong[0]]}. Its factory must build the same network, with the "
            "same order of classes, and preprocess a raw instance as the training did."
        )
    return len(ours)


def _centred(logits: Floats) -> Floats:
    return np.asarray(logits - logits.mean(1, keepdims=True))


def _scale(logits: Floats) -> Floats:
    return np.asarray(np.maximum(1, np.abs(_centred(logits)).max(1)))


def _same(first: torch.Tensor, second: torch.Tensor) -> bool:
    return first.shape == second.shape and torch.allclose(first, second, atol=1e-5, equal_nan=True)


@torch.inference_mode()
def _refuse_unclear_output(module: nn.Module, batch: Batch, logits: Floats) -> None:
    """A single output that was taken for the logit, and never leaves [0, 1], may well be a probability."""
    returned = (module.model if isinstance(module, Adapted) else module)(*batch)
    output = bare_output(returned, len(logits)).cpu().numpy()
    taken_as_it_is = output.shape[1] == 1 and np.allclose(output[:, 0], logits.sum(1), atol=1e-3)
    if taken_as_it_is and 0 <= output.min() <= output.max() <= 1:
        raise Refused(
            "The model's one output stays between 0 and 1, so it could be a logit or a probability. "
            'Say which in its factory: casetrace.Model(module, outputs="probabilities") or outputs="logits".'
        )
