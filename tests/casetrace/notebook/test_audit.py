import copy

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn
from torch.utils.data import TensorDataset

import casetrace
from casetrace import Architecture, Audit, Recipe, Refused
from tests.casetrace.explained import history_of, normal

X = 3 * normal(90, 3)
Y = X.argmax(1)
HISTORY = history_of(lambda: nn.Sequential(nn.Linear(3, 8), nn.ReLU(), nn.Linear(8, 3)), 11)


def audit_of(x=X, y=Y, checkpoints=HISTORY.weights, **options):
    return Audit(HISTORY.module, checkpoints, x, y, **options)


def test_checkpoints_and_data_give_one_explanation_in_whatever_form_they_come(tmp_path):
    expected = audit_of().explain_all(X[:20])
    for epoch, weights in enumerate(HISTORY.weights):
        torch.save(weights, tmp_path / f"epoch_{epoch}.pt")
    frame, tensors = pd.DataFrame(X, columns=["a", "b", "c"]), (torch.tensor(X), torch.tensor(Y))
    assert audit_of(checkpoints=tmp_path).explain_all(X[:20]) == expected
    assert audit_of(checkpoints=[network.module for network in HISTORY]).explain_all(X[:20].tolist()) == expected
    assert audit_of(X.astype(float), Y[:, None].astype(float)).explain_all(tensors[0][:20]) == expected
    assert audit_of(TensorDataset(*tensors), None).explain(X[4]).explanation == expected[4]
    assert audit_of(frame, pd.Series(Y)).explain(frame[["c", "a", "b"]].iloc[4]).explanation == expected[4]


def test_labels_may_be_names_or_class_numbers():
    names = ["red", "green", "blue"]
    by_name, by_number = (audit_of(y=y, classes=names).explain(X[0]) for y in (np.array(names)[Y], Y))
    assert by_name.explanation == by_number.explanation
    assert by_name.explanation.twin.neighbours[0].label == names[Y[0]]


def test_a_table_displays_column_by_column_and_its_text_stays_text():
    explained = audit_of(columns=["<script>", "age", "age"], classes=["<b>", "<i>", "<u>"]).explain(X[0])
    shown = explained._repr_html_()
    assert "<td>&lt;script&gt;</td>" in shown
    assert f"{X[0, 0]:.4g} ({explained.detail.query.contributions['<script>']:+.2f})" in shown
    assert not any(tag in shown for tag in ("<script>", "<b>", "<i>", "<u>"))
    assert explained.members()[:10].tolist() == [case.row for case in explained.explanation.longitudinal.top]
    assert len(explained.members("negative", "<i>")) == explained.explanation.negative.labels.get("<i>", 0)


def test_images_are_trained_on_explained_evaluated_and_drawn():
    random = np.random.default_rng(0)
    images, labels = random.integers(80, size=(120, 1, 8, 8), dtype="u1"), random.choice(["dark", "light"], 120)
    images[labels == "light", :, :4] += 150
    audit = Audit.train(images[:100], labels[:100], Architecture("cnn"), Recipe(epochs=3, batch_size=10))
    explained = audit.explain(images[110], top=3)
    assert explained.explanation.prediction == labels[110]
    assert audit.evaluate(images[100:], labels[100:], weightings=["c-deeplift"]).agreement == {"c-deeplift": 1}
    assert explained.picture("twin").height < explained.picture().height
    assert "data:image/png" in explained._repr_html_()


def test_the_users_model_is_left_as_it_was():
    model = copy.deepcopy(HISTORY.module).train()
    before = copy.deepcopy(model.state_dict())
    Audit(model, HISTORY.weights[:3], X, Y).explain(X[0])
    assert model.training
    assert all(torch.equal(tensor, before[name]) for name, tensor in model.state_dict().items())


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: audit_of(y=Y[:5]), "90 labels"),
        (lambda: audit_of(y=Y + 1), 'label "3"'),
        (lambda: audit_of(y=X[:, 0]), "not one of the network's 3 classes"),
        (lambda: audit_of(classes=["a", "b"]), "3 different labels"),
        (lambda: audit_of(columns=["a"]), "3 features"),
        (lambda: audit_of(X[:, :2]), r"shape \(2,\)"),
        (lambda: audit_of(pd.DataFrame({"a": ["x"] * 90})), "encode them first"),
        (lambda: audit_of(checkpoints=[HISTORY.module.state_dict()] * 3), "deepcopy"),
        (lambda: audit_of().explain(X[0, :2]), r"shape \(3,\)"),
        (lambda: audit_of().explain(X), "explain_all"),
        (lambda: audit_of().explain(X[0], weighting="shap"), "no weighting"),
        (lambda: Audit.train(X, X[:, 0]), "not a classification"),
    ],
)
def test_a_mistake_is_named(mistake, message):
    with pytest.raises(Refused, match=message):
        mistake()


def test_every_public_name_can_be_imported():
    assert all(getattr(casetrace, name) for name in dir(casetrace))
