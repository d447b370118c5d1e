from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from casetrace.errors import Refused
from casetrace.networks.architectures import build
from casetrace.networks.inputs import Inputs, Labelled, TrainingSet
from casetrace.networks.training import hold_out, train
from casetrace.recipes import Architecture, DecisionRule, Edits, Recipe

RECIPE = Recipe(epochs=3, batch_size=32, lr=0.01)


def blobs(shape=(4,), rare=0.5, shift=1.0):
    random = np.random.default_rng(0)
    labels = (random.random(400) < rare).astype(int)
    x = random.normal(size=(400, *shape)).astype("f4") + shift * labels.reshape(-1, *[1] * len(shape)).astype("f4")
    training = TrainingSet(Inputs.of(x), labels, ("no", "yes"), np.arange(300))
    return x, training, Labelled(Inputs.of(x[300:]), labels[300:])


def mlp():
    return build(Architecture(hidden=(8,), dropout=0.1), (4,), 2)


def same(first, second):
    pairs = list(zip(first.history.weights, second.history.weights, strict=True))
    return all(torch.equal(a[name], b[name]) for a, b in pairs for name in a)


def test_a_seed_gives_the_same_weights_twice_and_another_seed_does_not():
    _, training, validation = blobs()
    state = torch.get_rng_state()
    first = train(mlp, training, validation, RECIPE)
    assert torch.equal(state, torch.get_rng_state())
    assert same(first, train(mlp, training, validation, RECIPE))
    assert not same(first, train(mlp, training, validation, replace(RECIPE, seed=1)))
    assert first.metrics[-1].accuracy > 0.7


@pytest.mark.parametrize("optimiser", ["adam", "sgd"])
def test_a_resumed_training_ends_with_the_same_weights(optimiser):
    _, training, validation = blobs((3, 8, 8))
    recipe, epochs = replace(RECIPE, optimiser=optimiser), []

    def cnn():
        return build(Architecture("cnn"), (3, 8, 8), 2)

    whole = train(cnn, training, validation, recipe, on_epoch=epochs.append)
    assert same(whole, train(cnn, training, validation, recipe, resume=epochs[:1]))


def test_a_removed_row_has_no_effect_even_on_batch_norm():
    x, training, validation = blobs()
    training = training.edited(Edits(removed=(3, 40)))

    def normalised():
        return nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.ReLU(), nn.Linear(8, 1))

    before = train(normalised, training, validation, RECIPE)
    x[[3, 40]] = 1000
    assert same(before, train(normalised, training, validation, RECIPE))


def test_class_weights_and_a_low_threshold_each_raise_the_rare_class():
    _, training, validation = blobs(rare=0.1, shift=0.5)

    def rare_decisions(recipe, rule=None):
        return train(mlp, training, validation, recipe, rule).history.deployed.decide(validation.inputs).sum()

    plain = rare_decisions(RECIPE)
    assert rare_decisions(replace(RECIPE, class_weights="balanced")) > plain + 5
    assert rare_decisions(RECIPE, DecisionRule(0.1)) > plain + 5


def test_early_stopping_deploys_the_best_epoch():
    _, training, validation = blobs(shift=0)
    seen = []
    trained = train(mlp, training, validation, replace(RECIPE, epochs=50, patience=2), on_epoch=seen.append)
    assert len(seen) == len(trained.history) + 2 < 50
    assert trained.metrics[-1].validation_loss == min(epoch.metrics.validation_loss for epoch in seen)


def test_a_loss_that_diverges_is_named():
    _, training, validation = blobs()
    with pytest.raises(Refused, match="diverged"):
        train(mlp, training, validation, replace(RECIPE, optimiser="sgd", lr=1e20))


def test_the_hold_out_is_a_seeded_tenth_of_each_class():
    labels = np.repeat([0, 1, 2], [200, 50, 2])
    assert np.bincount(labels[hold_out(labels, 1)], minlength=3).tolist() == [20, 5, 0]
    assert hold_out(labels, 1).tolist() == hold_out(labels, 1).tolist() != hold_out(labels, 2).tolist()
