import msgspec
import numpy as np
import pytest
from torch import nn

from casetrace import evaluation
from casetrace.evaluation import evaluate
from casetrace.explanations import WEIGHTINGS
from casetrace.measures import Evaluation
from casetrace.networks.inputs import Inputs, Labelled
from tests.casetrace.explained import explainer_of, normal

X, QUERIES = 3 * normal(300, 5), 3 * normal(80, 5, seed=1)


def mlp():
    return nn.Sequential(nn.Linear(5, 16), nn.ReLU(), nn.Linear(16, 3))


@pytest.fixture(scope="module")
def explainer():
    return explainer_of(mlp, X, checkpoints=5)


@pytest.fixture(scope="module")
def test(explainer):
    return Labelled(Inputs.of(QUERIES), explainer.history[0].decide(Inputs.of(QUERIES)))


def test_accuracy_fidelity_and_both_agreements_follow_their_definitions(explainer, test):
    found, explanations = evaluate(explainer, test), explainer.explain(test.inputs)
    truth, labels = test.labels.astype(str), explainer.training.labels
    predictions = np.array([int(each.prediction) for each in explanations])
    assert found.accuracy == np.mean(predictions == test.labels) < 1
    assert found.fidelity.longitudinal == np.mean(truth == [each.longitudinal.label for each in explanations])
    assert found.fidelity.strict == np.mean(truth == [each.strict.label for each in explanations])
    distances = np.linalg.norm(X - QUERIES[:, None], axis=2)
    assert found.agreement_all_cases["none"] == np.mean(labels[distances.argmin(1)] == predictions)
    distances[:, ::7] = np.inf
    assert found.agreement["none"] == np.mean(labels[distances.argmin(1)] == predictions)
    assert set(found.agreement) == set(WEIGHTINGS) - set(found.notes)
    assert list(found.notes) == ["connection-weights"]
    assert msgspec.json.decode(msgspec.json.encode(found), type=Evaluation) == found


def test_sets_hold_without_noise_and_give_way_under_a_lot(explainer, test, monkeypatch):
    monkeypatch.setattr(evaluation, "NOISE_LEVELS", (0, 0.1, 3))
    none, some, much = evaluate(explainer, test, []).noise
    for name in ("same_prediction", "same_label", "positive_set", "neighbours"):
        assert 1 == getattr(none, name) >= getattr(some, name) > getattr(much, name)


def test_outliers_and_overlap_are_those_of_the_sets_members(explainer, test):
    index, explanations = explainer.trajectories(), explainer.explain(test.inputs)
    other = next(
        row
        for row, each in enumerate(explanations)
        if each.prediction == explanations[0].prediction and each.trajectory != explanations[0].trajectory
    )
    found = evaluate(explainer, Labelled(Inputs.of(QUERIES[[0, other]]), np.zeros(2, int)), [])
    assert found.outliers.training == pytest.approx(43 / 300)
    for form in ("longitudinal", "strict"):
        a, b = (index.members(list(map(int, explanations[row].trajectory)), form) for row in (0, other))
        assert getattr(found.outliers, form) == pytest.approx((np.mean(a % 7 == 0) + np.mean(b % 7 == 0)) / 2)
        assert getattr(found.overlap, form) == pytest.approx(len(np.intersect1d(a, b)) / len(np.union1d(a, b)))
    same = evaluate(explainer, Labelled(Inputs.of(QUERIES[[0, 0]]), np.zeros(2, int)), []).overlap
    assert (same.longitudinal, same.strict, same.top) == (1, 1, 1)


def test_one_checkpoint_has_agreement_but_no_fidelity(test):
    found = evaluate(explainer_of(mlp, X), test, ["c-deeplift"])
    assert (found.fidelity, found.noise, list(found.agreement)) == (None, (), ["c-deeplift"])
