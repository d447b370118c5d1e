"""The papers' networks, trained once and then kept in a scratch folder."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from safetensors.torch import save_file
from torch import nn

from benchmarks.datasets import Split
from casetrace import Architecture, Audit, Recipe
from casetrace.data.labels import in_order
from casetrace.networks.architectures import build
from casetrace.networks.inputs import Inputs, Labelled, TrainingSet
from casetrace.networks.training import train


def trained(folder: Path, data: Split, make: Callable[[int], nn.Module], recipe: Recipe) -> Audit:
    """`make` builds the network for a number of classes."""
    classes = in_order(np.unique(np.append(data.y, data.y_test)).astype(str).tolist())
    if not folder.exists():
        labels = np.array([classes.index(label) for label in data.y.astype(str).tolist()])
        training = TrainingSet(Inputs.of(data.x), labels, classes, np.arange(len(labels)))
        watched = Labelled(Inputs.of(data.x[:100]), labels[:100])
        history = train(lambda: make(len(classes)), training, watched, recipe).history
        (partial := folder.with_suffix(".partial")).mkdir(parents=True, exist_ok=True)
        for epoch, weights in enumerate(history.weights, 1):
            save_file(dict(weights), partial / f"epoch_{epoch}.safetensors")
        partial.rename(folder)
    return Audit(make(len(classes)), folder, data.x, data.y, classes=classes, columns=data.columns)


def built_in(folder: Path, data: Split, architecture: Architecture, recipe: Recipe) -> Audit:
    return trained(folder, data, lambda classes: build(architecture, data.x.shape[1:], classes), recipe)


def equations_mlp(scratch: Path, data: Split) -> Audit:
    return built_in(scratch / "equations", data, Architecture(hidden=(8,)), Recipe(epochs=15, batch_size=128))


def mnist_cnn(scratch: Path, data: Split) -> Audit:
    """Weber et al.'s network, which is the built-in cnn."""
    return built_in(scratch / "mnist", data, Architecture("cnn"), Recipe(epochs=10, batch_size=64))


def twin_cnn(folder: Path, data: Split, epochs: int) -> Audit:
    """Kenny and Keane's shape: three convolutions, two max-pools and three dense layers, the first with 128 units."""
    channels, side, _ = data.x.shape[1:]
    side = ((side - 2) // 2 - 2) // 2 - 2

    def make(classes: int) -> nn.Module:
        return nn.Sequential(
            *(nn.Conv2d(channels, 32, 3), nn.MaxPool2d(2), nn.ReLU()),
            *(nn.Conv2d(32, 64, 3), nn.MaxPool2d(2), nn.ReLU()),
            *(nn.Conv2d(64, 64, 3), nn.ReLU(), nn.Flatten()),
            *(nn.Linear(64 * side * side, 128), nn.ReLU(), nn.Dropout(0.2)),
            *(nn.Linear(128, 64), nn.ReLU(), nn.Linear(64, classes)),
        )

    return trained(folder, data, make, Recipe(epochs=epochs))


def twin_mlp(folder: Path, data: Split, epochs: int) -> Audit:
    """Kenny and Keane's MLP: one hidden layer of ReLUs, as wide as the input."""
    return built_in(folder, data, Architecture(hidden=data.x.shape[1:]), Recipe(epochs=epochs))
