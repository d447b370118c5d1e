import numpy as np
import pytest
import torch
from torch import nn

from casetrace.errors import Refused
from casetrace.explanations import ExplainOptions
from casetrace.networks.inputs import Inputs
from tests.casetrace.explained import by_row, explainer_of, normal

X = normal(60, 4) * np.array([1, 2, 3, 4], "f4")


def mlp(outputs=2):
    return nn.Sequential(nn.Linear(4, 5), nn.ReLU(), nn.Dropout(), nn.Linear(5, outputs))


def weights(explainer, weighting):
    index = explainer.twin(ExplainOptions(weighting=weighting)).index
    assert by_row(index) == pytest.approx(X * index.scale)
    return index.scale**2


def test_sensitivity_and_perturbation_follow_their_formulas():
    explainer = explainer_of(lambda: mlp(3), X)
    network = explainer.history.deployed

    def probability(x):
        return network.module(torch.tensor(x)).softmax(1).detach().numpy()[range(60), network.decide(Inputs.of(X))]

    before, units = probability(X), np.eye(4, dtype="f4")
    sensitivity = [np.mean(np.abs(before - probability(X * (1 - unit))) / before) for unit in units]
    steps = units * 0.2 * np.ptp(X, axis=0)
    perturbation = [np.mean([np.abs(before - probability(X + way * step)) for way in (1, -1)]) for step in steps]
    assert weights(explainer, "sensitivity") == pytest.approx(sensitivity, rel=1e-4)
    assert weights(explainer, "perturbation") == pytest.approx(perturbation, rel=1e-4)


@pytest.mark.parametrize("outputs", [1, 2])
def test_connection_weights_are_the_product_of_the_two_layers(outputs):
    explainer = explainer_of(lambda: mlp(outputs), X)
    first, last = (explainer.history.deployed.module[place].weight.detach().numpy() for place in (0, 3))
    expected = np.abs((last[0] if outputs == 1 else last[1] - last[0]) @ first)
    assert weights(explainer, "connection-weights") == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("make", [lambda: mlp(3), lambda: nn.Sequential(*mlp(3), nn.ReLU(), nn.Linear(3, 2))])
def test_connection_weights_say_when_they_do_not_apply(make):
    with pytest.raises(Refused, match="does not apply"):
        explainer_of(make, X).prepare(ExplainOptions(weighting="connection-weights"))


def test_local_linear_finds_a_linear_networks_weights_and_measures_with_them():
    explainer = explainer_of(lambda: nn.Sequential(nn.Linear(4, 1)), X)
    true = explainer.history.deployed.module[0].weight[0].detach().abs().numpy()
    detail = explainer.detail(Inputs.of(X[:1] / 3), ExplainOptions(weighting="local-linear"))
    assert detail.weights == pytest.approx(true / true.mean(), abs=0.05)
    distances = np.sqrt((X - X[0] / 3) ** 2 @ detail.weights)
    assert [case.row for case in detail.twin.neighbours] == distances.argsort()[:10].tolist()
