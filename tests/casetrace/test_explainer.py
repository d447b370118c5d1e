from collections import Counter
from dataclasses import replace

import msgspec
import numpy as np
import pytest
import torch
from torch import nn

from casetrace.arrays import map_arrays, save_arrays
from casetrace.errors import Refused
from casetrace.explainer import Explainer
from casetrace.explanations import WEIGHTINGS, ExplainOptions, Explanation
from casetrace.longitudinal.tracking import track
from casetrace.networks.inputs import Inputs, TrainingSet
from casetrace.networks.network import History
from casetrace.recipes import DecisionRule, Edits
from tests.casetrace.explained import CPU, explainer_of, normal

X, QUERIES = 3 * normal(400, 5), 3 * normal(300, 5, seed=1)


def mlp(classes=3):
    return nn.Sequential(nn.Linear(5, 16), nn.ReLU(), nn.Linear(16, classes))


class Folder:
    def __init__(self, path):
        self.path, self.built = path, []

    def get(self, name, build):
        if not (self.path / name).exists():
            self.built.append(name)
            save_arrays(build(), self.path / name)
        return map_arrays(self.path / name)


@pytest.mark.parametrize("epsilon", [0, 0.2])
def test_an_explanation_is_what_brute_force_gives_on_the_rows_that_were_trained_on(epsilon):
    whole = explainer_of(mlp, X, checkpoints=6, order=np.arange(50, 400))
    training, history = whole.training.edited(Edits(tuple(range(60, 400, 9)), {51: "2"})), whole.history
    explainer, rows = Explainer(history, training), training.rows
    explanations = explainer.explain(Inputs.of(QUERIES), ExplainOptions(top=4, epsilon=epsilon))
    theirs, ours = (np.array([n.logits(Inputs.of(x)).argmax(1) for n in history]).T for x in (X[rows], QUERIES))
    labels, twin = training.labels[rows], explainer.twin()
    right, vectors = theirs == labels[:, None], twin.points(Inputs.of(QUERIES), ours[:, -1]).vectors
    for explanation, trajectory, vector in zip(explanations, ours, vectors, strict=True):
        order = np.linalg.norm(twin.index.vectors[twin.index.places[rows]] - vector, axis=1).argsort()
        agree, decided = theirs == trajectory, trajectory[-1]
        assert explanation.trajectory == tuple(map(str, trajectory))
        assert [case.row for case in explanation.twin.neighbours] == rows[order[:4]].tolist()
        assert explanation.twin.unlike.row == rows[order][((labels != decided) & (theirs[:, -1] != decided))[order]][0]
        for found, distances, top in (
            (explanation.longitudinal, 1 - agree.mean(1), 4),
            (explanation.strict, 1 - (agree & right).sum(1) / np.maximum(right.sum(1), 1), 4),
            (explanation.negative, agree.mean(1), 0),
        ):
            inside = distances <= distances.min() + epsilon + 1e-9
            assert (found.distance, found.size) == (pytest.approx(distances.min()), inside.sum())
            assert found.labels == Counter(map(str, labels[inside]))
            nearest = order[inside[order]][:top]
            assert [(case.row, case.label) for case in found.top] == [(rows[i], str(labels[i])) for i in nearest]


@pytest.mark.parametrize("weighting", WEIGHTINGS)
def test_an_explanation_does_not_depend_on_its_batch(weighting):
    explainer, options = explainer_of(lambda: mlp(2), X, checkpoints=3), ExplainOptions(weighting=weighting)
    together = explainer.explain(Inputs.of(QUERIES), options)
    assert together[0].twin.weighting == weighting
    for part in (slice(0, 1), slice(101, 108), slice(299, 300)):
        assert explainer.explain(Inputs.of(QUERIES[part]), options) == together[part]


def test_an_images_explanation_does_not_depend_on_its_batch():
    def cnn():
        return nn.Sequential(nn.Conv2d(1, 5, 3), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(845, 5), *mlp())

    images = normal(70, 1, 28, 28)
    explainer = explainer_of(cnn, images[:30], checkpoints=2)
    together = explainer.explain(Inputs.of(images))
    assert [explainer.explain(Inputs.of(images[row, None]))[0] for row in range(0, 70, 7)] == together[::7]


def test_a_training_instance_is_at_no_distance_from_itself():
    for row, explanation in enumerate(explainer_of(mlp, X, checkpoints=4).explain(Inputs.of(X))):
        assert (explanation.longitudinal.distance, explanation.longitudinal.top[0].row) == (0, row)
        assert explanation.twin.neighbours[0].distance == 0


def test_indexes_are_built_once_and_then_the_training_inputs_are_left_alone(tmp_path):
    shelf = Folder(tmp_path)
    first = explainer_of(mlp, X, checkpoints=3, shelf=shelf)
    expected = first.explain(Inputs.of(QUERIES))
    unreadable = replace(first.training, inputs=Inputs(400, lambda rows: pytest.fail("The inputs were read.")))
    assert Explainer(first.history, unreadable, shelf).explain(Inputs.of(QUERIES)) == expected
    assert sorted(shelf.built) == ["trajectories", "twin-c-deeplift"]


def test_the_decision_rule_decides_trajectories_and_unlike_neighbours():
    explainer = explainer_of(lambda: mlp(2), X, checkpoints=2, rule=DecisionRule(0.6))
    second = torch.tensor(explainer.history.deployed.logits(Inputs.of(X))).softmax(1)[:, 1].numpy()
    assert ((second > 0.5) & (second < 0.6)).any()
    for probability, explanation in zip(second, explainer.explain(Inputs.of(X)), strict=True):
        assert explanation.prediction == str(int(probability >= 0.6))
        assert explanation.confidence == pytest.approx(probability if probability >= 0.6 else 1 - probability, abs=1e-5)
        assert (second[explanation.twin.unlike.row] >= 0.6) != (probability >= 0.6)


def test_a_run_with_one_checkpoint_is_explained_by_its_twin_and_says_why():
    (explanation,) = explainer_of(mlp, X[:3]).explain(Inputs.of(QUERIES[:1]))
    assert (explanation.longitudinal, explanation.strict, explanation.negative) == (None, None, None)
    assert len(explanation.twin.neighbours) == 3
    assert "only one" in explanation.note


@pytest.mark.parametrize(("checkpoints", "classes"), [(100, 10), (10, 1000)])
def test_an_explanation_stays_under_three_kilobytes(checkpoints, classes):
    x = 30 * normal(3000, 5)
    history = explainer_of(lambda: mlp(classes), x[:2], checkpoints=checkpoints).history
    labels = np.random.default_rng(0).integers(classes, size=3000)
    training = TrainingSet(Inputs.of(x), labels, tuple(map(str, range(classes))), np.arange(3000))
    for explanation in Explainer(history, training).explain(Inputs.of(x[:20] + 1)):
        assert len(encoded := msgspec.json.encode(explanation)) < 3000
        assert msgspec.json.decode(encoded, type=Explanation) == explanation


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30])
def test_a_query_that_is_not_a_number_or_is_huge_is_named(value):
    queries = QUERIES.copy()
    queries[280, 1] = value
    with pytest.raises(Refused, match=r"nput 280 "):
        explainer_of(mlp, X, checkpoints=2).explain(Inputs.of(queries))


def test_a_near_tie_is_settled_in_double_precision():
    weights = {"weight": torch.tensor([[1.0, 0.0], [1.0, 1e-9]])}
    network = History(nn.Linear(2, 2, bias=False), [weights], device=CPU).deployed
    assert network.decide(Inputs.of(np.array([[1, 1], [1, -1], [1, 1e9]], "f4"))).tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    ("trajectory", "distinct", "changes"),
    [("000444444444444", 2, 1), ("444444444444404", 2, 2), ("533333333311111", 3, 2), ("666666040400444", 3, 6)],
)
def test_distinct_labels_and_changes_match_the_papers_table(trajectory, distinct, changes):
    explanation = Explanation("4", 1, tuple(trajectory), None, None, None, None)
    assert (explanation.distinct, explanation.changes) == (distinct, changes)


def test_a_querys_place_in_its_batch_changes_no_bit_of_its_numbers():
    explainer, order = explainer_of(lambda: mlp(7), X, checkpoints=2), np.random.default_rng(0).permutation(300)

    def numbers(x):
        trajectories, confidence = track(explainer.history, Inputs.of(x))
        return np.column_stack([confidence, explainer.twin().points(Inputs.of(x), trajectories[:, -1]).vectors])

    assert (numbers(QUERIES)[order] == numbers(QUERIES[order])).all()
