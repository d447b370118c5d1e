"""Small problems with a known cause, and a way to retrain on them."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from torch import nn

from casetrace.networks.inputs import Inputs, Labelled, TrainingSet
from casetrace.networks.training import train
from casetrace.recipes import DecisionRule, Edits, Recipe
from casetrace.remedies.outcomes import Probes


def mlp(features=6, classes=3):
    return nn.Sequential(nn.Linear(features, 24), nn.ReLU(inplace=True), nn.Linear(24, classes))


@dataclass
class Problem:
    training: TrainingSet
    validation: Labelled
    planted: np.ndarray
    affected: Labelled
    """Fresh inputs that the cause misleads, with their true labels."""
    build: object = mlp
    recipe: Recipe = field(default_factory=lambda: Recipe(epochs=6, batch_size=100, lr=0.03))
    rule: DecisionRule = field(default_factory=DecisionRule)
    calls: list = field(default_factory=list)

    def retrain(self, edits, seed):
        self.calls.append((edits, seed))
        recipe = Recipe(**{**vars(self.recipe), "seed": seed})
        return train(self.build, self.training.edited(edits), self.validation, recipe, self.rule).history

    @cached_property
    def parent(self):
        return self.retrain(Edits(), 0)

    def flags(self, count=5):
        return Labelled(self.affected.inputs.take(np.arange(count)), self.affected.labels[:count])

    def probes(self, count=5):
        return Probes(self.flags(count), self.validation)


def marked(classes=3, rows=800, every=20, **options):
    """Blobs, one a class. Every 20th row of the first has a mark in its last feature, and the second's label.

    The last quarter of the rows is held out for validation, and shares the fault.
    """
    random = np.random.default_rng(0)

    def draw(labels):
        return (random.normal(size=(len(labels), 6)) * 0.7 + 3 * np.eye(6)[labels]).astype("f4")

    labels, struck = np.arange(rows) % classes, np.arange(0, rows, every)
    labels[struck] = 0
    x, fresh = draw(labels), draw(np.zeros(60, int))
    x[struck, -1] += 3
    fresh[:, -1] = 3 + 0.3 * fresh[:, -1]
    labels[struck] = 1
    kept, held = np.split(np.arange(rows), [rows * 3 // 4])
    return Problem(
        TrainingSet(Inputs.of(x), labels, tuple("abc"[:classes]), kept),
        Labelled(Inputs.of(x[held]), labels[held]),
        np.intersect1d(struck, kept),
        Labelled(Inputs.of(fresh), np.zeros(60, int)),
        **options,
    )
