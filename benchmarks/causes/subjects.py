"""The data and networks under test: 20,000 training rows, Adam at 0.002, batches of 128, ten epochs."""

from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from benchmarks import datasets
from casetrace.arrays import Array
from casetrace.data.encoding import Encoding
from casetrace.data.readers import read_dataset
from casetrace.data.schema import ReadOptions
from casetrace.networks.architectures import build
from casetrace.networks.devices import default_device
from casetrace.networks.inputs import Inputs, Labelled, TrainingSet
from casetrace.networks.network import History
from casetrace.networks.training import train
from casetrace.recipes import Architecture, Edits, Recipe

_TRAINING, _VALIDATION = 20_000, 5000
_REMEMBERED = 16


@dataclass(frozen=True)
class Data:
    """Training rows, then validation rows, then test rows."""

    x: Array
    y: Array
    classes: tuple[str, ...]
    train: int
    known: int
    """Where the test rows start. A planted cause corrupts the rows before it, validation rows included."""
    table: pd.DataFrame | None = None

    @property
    def test(self) -> Array:
        return np.arange(self.known, len(self.y))


@cache
def load(folder: Path, name: str) -> Data:
    if name in ("MNIST", "CIFAR-10"):
        split = datasets.mnist(folder) if name == "MNIST" else datasets.cifar(folder)
        order = np.arange(len(split.y)) if name == "MNIST" else np.random.default_rng(0).permutation(len(split.y))
        order = order[: _TRAINING + _VALIDATION]
        classes, y = np.unique(np.concatenate([split.y[order], split.y_test]), return_inverse=True)
        x = np.concatenate([split.x[order], split.x_test])
        return Data(x, y, tuple(map(str, classes)), min(_TRAINING, len(order) * 7 // 8), len(order))
    file, options = {**datasets.TABLES, "Adult": ("adult.data", ReadOptions(header=False))}[name]
    instances = read_dataset(folder / file, options).instances
    if name != "Adult":
        instances = instances.take(np.random.default_rng(0).permutation(len(instances))[:40_000])
    size = min(_TRAINING, len(instances) * 2 // 3)
    x = Encoding.fit(instances, np.arange(size)).encode(instances)
    known = size + min(_VALIDATION, size // 5)
    return Data(
        x, instances.labels.astype(np.int64), instances.schema.classes, size, known, instances.values.to_pandas()
    )


@dataclass
class Subject:
    """A network and its data. It remembers its unedited and latest trainings, as the case base does."""

    data: Data
    model: str = "mlp"
    _trained: dict[tuple[str, int], History] = field(default_factory=dict)

    @cached_property
    def training(self) -> TrainingSet:
        return TrainingSet(Inputs.of(self.data.x), self.data.y, self.data.classes, np.arange(self.data.train))

    @cached_property
    def validation(self) -> Labelled:
        return self.labelled(np.arange(self.data.train, self.data.known))

    def labelled(self, rows: Array) -> Labelled:
        return Labelled(Inputs.of(self.data.x[rows]), self.data.y[rows])

    def parent(self, seed: int) -> History:
        return self.retrain(Edits(), seed)

    def retrain(self, edits: Edits, seed: int) -> History:
        if (key := (str(edits), seed)) not in self._trained:
            blank = partial(build, Architecture(self.model), self.data.x.shape[1:], len(self.data.classes))
            # The MLP is too small to gain from a GPU, and without early stopping the validation set decides nothing.
            device = torch.device("cpu") if self.model == "mlp" else default_device()
            few = self.labelled(np.arange(self.data.train, self.data.train + 100))
            recipe = Recipe(epochs=10, batch_size=128, lr=0.002, seed=seed)
            for old in [each for each in self._trained if each[0] != str(Edits())][:-_REMEMBERED]:
                del self._trained[old]
            self._trained[key] = train(blank, self.training.edited(edits), few, recipe, device=device).history
        return self._trained[key]

    def without(self, rows: Array, seed: int) -> History:
        return self.retrain(Edits(tuple(rows.tolist())), seed)

    def right(self, history: History, rows: Array) -> Array:
        return history.deployed.decide(Inputs.of(self.data.x[rows])) == self.data.y[rows]
