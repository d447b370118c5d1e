import numpy as np
import pytest
import torch
from torch import nn

from casetrace.longitudinal.tracking import index_trajectories, track
from casetrace.networks.inputs import Inputs, TrainingSet
from casetrace.networks.network import History
from tests.casetrace.explained import CPU, history_of, normal

X = 3 * normal(100, 3)


class Probed(nn.Module):
    def __init__(self, twice):
        super().__init__()
        self.backbone, self.probe, self.twice = nn.Linear(3, 3), nn.Linear(3, 3), twice

    def forward(self, x):
        scores = self.probe(self.backbone(x).relu())
        return (self.probe(scores) if self.twice else scores)[:, [2, 0, 1]].softmax(1)


def probabilities(history):
    return np.stack([torch.tensor(network.logits(Inputs.of(X))).softmax(1).numpy() for network in history], axis=1)


@pytest.mark.parametrize(("frozen", "twice"), [(True, False), (True, True), (False, False)])
def test_a_frozen_backbone_runs_once_and_changes_no_trajectory(frozen, twice):
    drifting = history_of(lambda: Probed(twice), 4, drift=3)
    fixed = {key: tensor for key, tensor in drifting.weights[-1].items() if frozen and key.startswith("backbone")}
    history, calls = History(drifting.module, [weights | fixed for weights in drifting.weights], device=CPU), []
    expected = probabilities(history)
    for network in history:
        network.module.backbone.register_forward_hook(lambda *_: calls.append(1))
    trajectories, confidence = track(history, Inputs.of(X))
    assert trajectories.tolist() == expected.argmax(2).tolist()
    assert (trajectories[:, 0] != trajectories[:, -1]).any()
    assert confidence == pytest.approx(expected[range(100), 2:, trajectories[:, -1]].mean(1), abs=1e-6)
    assert (len(calls) == 1) == (frozen and not twice)


def test_the_data_map_follows_each_rows_own_label():
    history, labels, rows = history_of(lambda: nn.Linear(3, 3), 3), np.arange(100) % 3, np.arange(10, 100)
    index = index_trajectories(history, TrainingSet(Inputs.of(X), labels, ("a", "b", "c"), rows))
    own = probabilities(history)[rows, :, labels[rows]]
    assert index.confidence == pytest.approx(own.mean(1), abs=1e-6)
    assert index.variability == pytest.approx(own.std(1), abs=1e-6)
