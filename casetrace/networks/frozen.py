"""Training only a network's classifier, on features that are computed once instead of every epoch."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn

from casetrace.arrays import Integers
from casetrace.networks.class_order import Adapted
from casetrace.networks.devices import default_device, exact_arithmetic
from casetrace.networks.inputs import Batch, Inputs, Labelled, TrainingSet
from casetrace.networks.network import History, Weights
from casetrace.networks.preprocessing import cached
from casetrace.networks.training import Epoch, Trained, train
from casetrace.progress import Progress
from casetrace.recipes import DecisionRule, Recipe

# Fixed blocks give a row the same features in whatever order rows are read.
_BLOCK = 16


def last_linear(module: nn.Module, example: Batch) -> str | None:
    """Name the only layer that learns, if it is linear and its output is the network's."""
    learning = [
        (name, layer)
        for name, layer in module.named_modules()
        if any(parameter.requires_grad for parameter in layer.parameters(recurse=False))
    ]
    if isinstance(module, Adapted) or len(learning) != 1 or not isinstance(learning[0][1], nn.Linear):
        return None
    name, layer = learning[0]
    features, logits = _run(module, layer, example)
    return name if torch.equal(layer(features), logits) else None


def train_classifier(
    module: nn.Module,
    name: str,
    training: TrainingSet,
    validation: Labelled,
    recipe: Recipe,
    rule: DecisionRule | None,
    resume: Sequence[Epoch],
    on_epoch: Callable[[Epoch], None],
    progress: Progress,
) -> Trained:
    """Train the layer called `name`. Checkpoints hold the whole network, and share the part that is frozen."""
    device, layer, frozen = default_device(), module.get_submodule(name), module.state_dict()
    backbone = copy.deepcopy(module).to(device)

    def features(inputs: Inputs) -> Inputs:
        def read(rows: Integers) -> Batch:
            return (_run(backbone, backbone.get_submodule(name), inputs.batch(rows, device))[0].cpu(),)

        return cached(read, len(inputs), _BLOCK)

    def whole(weights: Weights) -> Weights:
        return frozen | {f"{name}.{key}": tensor for key, tensor in weights.items()}

    def part(weights: Weights) -> Weights:
        return {key: weights[f"{name}.{key}"] for key in layer.state_dict()}

    trained = train(
        lambda: layer,
        replace(training, inputs=features(training.inputs)),
        replace(validation, inputs=features(validation.inputs)),
        recipe,
        rule,
        resume=[replace(epoch, weights=part(epoch.weights)) for epoch in resume],
        on_epoch=lambda epoch: on_epoch(replace(epoch, weights=whole(epoch.weights))),
        progress=progress,
    )
    return replace(trained, history=History(module, [whole(weights) for weights in trained.history.weights], rule))


@torch.no_grad()
def _run(module: nn.Module, layer: nn.Module, batch: Batch) -> tuple[Tensor, Tensor]:
    """Return what goes into the layer, and what comes out of the module."""
    seen: list[Tensor] = []
    with layer.register_forward_pre_hook(lambda _, arguments: seen.append(arguments[0])), exact_arithmetic():
        output = module.eval()(*batch)
    return seen[-1], output
