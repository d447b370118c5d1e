import numpy as np
import pytest
import torch
from captum.attr import LRP, DeepLift, IntegratedGradients, LayerDeepLift
from torch import nn
from torch.nn import functional as F

from casetrace.explanations import ExplainOptions
from casetrace.networks.inputs import Inputs
from tests.casetrace.explained import by_row, explainer_of, normal

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:captum")
X, IMAGES = 2 * normal(40, 6), normal(20, 2, 10, 10)


def plain(activation=nn.ReLU):
    return nn.Sequential(nn.Linear(6, 8), activation(), nn.Linear(8, 8), activation(), nn.Linear(8, 3))


def written(forward, outputs=3):
    """A network as someone might write it, with `forward` between two linear layers."""

    class Written(nn.Module):
        def __init__(self):
            super().__init__()
            self.first, self.middle, self.last = nn.Linear(6, 8), nn.Linear(8, 8), nn.Linear(8, outputs)
            self.relu, self.batch_norm, self.layer_norm = nn.ReLU(inplace=True), nn.BatchNorm1d(8), nn.LayerNorm(8)
            self.attention = nn.TransformerEncoderLayer(4, 2, 8, batch_first=True)

        def forward(self, x):
            return self.last(forward(self, self.first(x)))

    return Written


def found(make, weighting, x=X, layer=None):
    explainer = explainer_of(make, x)
    index = explainer.twin(ExplainOptions(weighting=weighting, layer=layer)).index
    network = explainer.history.deployed
    return by_row(index), index.about, network.module, torch.tensor(network.decide(Inputs.of(x)))


def rise(module, x, target):
    with torch.no_grad():
        return (module(torch.tensor(x)) - module(torch.zeros(x.shape))).gather(1, target[:, None])[:, 0].numpy()


@pytest.mark.parametrize("activation", [nn.ReLU, nn.Tanh, nn.Softplus])
def test_deeplift_matches_captum(activation):
    ours, _, module, target = found(lambda: plain(activation), "c-deeplift")
    assert ours == pytest.approx(DeepLift(module).attribute(torch.tensor(X), target=target).detach(), abs=1e-5)


def test_deeplift_at_the_first_dense_layer_of_a_cnn_matches_captum():
    def cnn():
        return nn.Sequential(nn.Conv2d(2, 3, 3), nn.ReLU(), nn.Flatten(), nn.Linear(192, 6), nn.ReLU(), *plain())

    ours, about, module, target = found(cnn, "c-deeplift", IMAGES)
    assert about.layer == "3"
    theirs = LayerDeepLift(module, module[3]).attribute(torch.tensor(IMAGES), target=target)
    assert ours == pytest.approx(theirs.detach(), abs=1e-6)


def test_integrated_gradients_match_captum_and_differ_from_deeplift():
    ours, _, module, target = found(plain, "c-ig")
    theirs = IntegratedGradients(module).attribute(
        torch.tensor(X), target=target, n_steps=1000, method="riemann_middle"
    )
    assert ours == pytest.approx(theirs.detach(), abs=2e-3)
    assert np.abs(ours - found(plain, "c-deeplift")[0]).max() > 1e-2


def test_lrp_matches_captum():
    ours, about, module, target = found(plain, "c-lrp")
    assert about.weighting == "c-lrp"
    assert ours == pytest.approx(LRP(module).attribute(torch.tensor(X), target=target).detach(), abs=1e-4)


@pytest.mark.parametrize(
    "forward",
    [
        lambda m, h: F.relu(m.middle(F.relu(h))),
        lambda m, h: m.relu(m.middle(m.relu(h))),
        lambda m, h: torch.relu_(m.middle(h.clamp_(min=0))),
    ],
    ids=["functional", "reused and in place", "methods in place"],
)
@pytest.mark.parametrize("weighting", ["c-deeplift", "c-lrp", "c-ig"])
def test_how_an_activation_is_written_makes_no_difference(forward, weighting):
    assert found(written(forward), weighting)[0] == pytest.approx(found(plain, weighting)[0], abs=1e-6)


def residual(m, h):
    out = m.batch_norm(m.middle(h))
    out += h
    return m.relu(out)


def filled_in(m, h):
    out = torch.zeros(len(h), 8)
    out[:, :4] = h[:, :4].tanh()
    out[:, 4:].add_(h[:, 4:]).relu_()
    return out


EXACT = {
    "gelu": lambda m, h: F.gelu(m.middle(F.silu(h))),
    "residual": residual,
    "gate": lambda m, h: h * torch.sigmoid(m.middle(h)),
    "layer norm": lambda m, h: F.elu(m.layer_norm(h)),
    "maxout": lambda m, h: torch.stack([h, m.middle(h)]).max(0).values,
    "maximum": lambda m, h: torch.maximum(h, m.middle(h)),
    "filled in": filled_in,
    "powers": lambda m, h: 1 - h**2 / 3 + 1 / (2 + h.abs()),
}


@pytest.mark.parametrize("name", EXACT)
@pytest.mark.parametrize("weighting", ["c-deeplift", "c-ig"])
def test_contributions_add_up_on_networks_as_people_write_them(name, weighting):
    ours, about, module, target = found(written(EXACT[name]), weighting)
    assert (about.weighting, about.note) == (weighting, None)
    assert ours.sum(1) == pytest.approx(rise(module, X, target), abs=1e-5)


@pytest.mark.parametrize("pool", [nn.MaxPool2d(2), nn.MaxPool2d(3, 2, 1), nn.AdaptiveMaxPool2d(4)])
def test_contributions_add_up_through_max_pooling(pool):
    def cnn():
        convolutions = nn.Conv2d(2, 3, 3, padding=1), nn.Conv2d(3, 3, 3), nn.BatchNorm2d(3), nn.ReLU(inplace=True)
        return nn.Sequential(*convolutions, pool, nn.Flatten(), nn.Linear(48, 3))

    for layer in ("input", "0"):
        ours, about, module, target = found(cnn, "c-deeplift", IMAGES, layer)
        assert about.weighting == "c-deeplift"
        assert ours.sum(1) == pytest.approx(rise(module, IMAGES, target), abs=1e-5)
    assert found(cnn, "c-lrp", IMAGES, "input")[1].weighting == "c-lrp"


def test_attention_gets_a_method_that_adds_up_and_the_explanation_says_so():
    make = written(lambda m, h: m.attention(3 * h.view(-1, 2, 4)).flatten(1))
    ours, about, module, target = found(make, "c-lrp")
    assert ours.sum(1) == pytest.approx(rise(module, X, target), abs=2e-3)
    (explanation,) = explainer_of(make, X).explain(Inputs.of(X[:1]))
    assert about.weighting == explanation.twin.weighting == "c-ig"
    assert "c-lrp has no rule" in about.note
    assert "c-deeplift missed their sum" in explanation.twin.note


def test_contributions_that_cannot_add_up_are_never_served(monkeypatch):
    monkeypatch.setattr("casetrace.twins.contributions._SEGMENTS", (2, 4))
    explainer = explainer_of(written(lambda m, h: h.sign()), X)
    detail = explainer.detail(Inputs.of(X[:1]))
    assert detail.twin.weighting == "none"
    assert "features themselves" in detail.twin.note
    assert (detail.query.contributions, detail.method) == (None, None)


def test_one_query_whose_contributions_fail_does_not_change_the_others(monkeypatch):
    monkeypatch.setattr("casetrace.twins.contributions._SEGMENTS", (2, 4))
    explainer = explainer_of(written(lambda m, h: h + 100 * (h > 50)), X)
    queries = np.vstack([X[:2], 1000 * X[:1], X[2:4]])
    explanations = explainer.explain(Inputs.of(queries))
    assert explanations.pop(2).twin.weighting == "none"
    assert explanations == explainer.explain(Inputs.of(X[:4]))


@pytest.mark.parametrize("squash", [nn.Identity, nn.Sigmoid])
def test_a_single_logit_explains_both_of_its_classes(squash):
    ours, _, module, target = found(lambda: nn.Sequential(nn.Linear(6, 1), squash()), "c-deeplift")
    assert set(target.tolist()) == {0, 1}
    assert ours == pytest.approx(X * module[0].weight.detach().numpy(), abs=1e-6)


def test_a_softmax_at_the_end_changes_no_contribution():
    squashed = found(lambda: nn.Sequential(*plain(), nn.Softmax(1)), "c-deeplift")[0]
    assert squashed == pytest.approx(found(plain, "c-deeplift")[0], abs=1e-6)
