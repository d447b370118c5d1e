import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

from casetrace.errors import Refused
from casetrace.networks.inputs import Inputs
from tests.casetrace.explained import history_of, normal

IMAGES = normal(5, 1, 12, 12)


class Written(nn.Module):
    def __init__(self, flatten):
        super().__init__()
        self.convolution, self.last, self.flatten = nn.Conv2d(1, 3, 3), nn.Linear(75, 4), flatten

    def forward(self, x):
        return self.last(self.flatten(functional.max_pool2d(self.convolution(x), 2)))


def stack(*layers):
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(12, 4))


def hooked():
    module = stack(nn.Conv2d(1, 3, 3))
    module.register_forward_pre_hook(lambda _, inputs: inputs[0] * 2)
    return module


NETWORKS = {
    "plain": lambda: stack(nn.Conv2d(1, 3, 3), nn.MaxPool2d(2), nn.ReLU(inplace=True)),
    "padded": lambda: stack(nn.Conv2d(1, 3, 3, padding="same"), nn.MaxPool2d(3, 2, 1, ceil_mode=True)),
    "reflected": lambda: stack(nn.Conv2d(1, 3, 3, padding=1, padding_mode="reflect")),
    "dilated": lambda: stack(nn.Conv2d(1, 3, 3, dilation=2), nn.MaxPool2d(2, dilation=2)),
    "hooked": hooked,
    "flatten": lambda: Written(lambda x: x.flatten(1)),
    "view": lambda: Written(lambda x: x.view(len(x), -1)),
}


@pytest.mark.parametrize("name", NETWORKS)
def test_the_fastest_layout_gives_the_modules_own_logits(name):
    history = history_of(NETWORKS[name])
    expected = history.module(torch.tensor(IMAGES)).detach().numpy()
    assert history.deployed.logits(Inputs.of(IMAGES)) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("name", ["plain", "flatten"])
def test_pooling_does_not_hide_a_pixel_that_is_not_a_number(name):
    images = IMAGES.copy()
    images[3, 0, 0, 0] = np.nan
    with pytest.raises(Refused, match="input 3 "):
        history_of(NETWORKS[name]).deployed.decide(Inputs.of(images))
