import copy
from collections import namedtuple
from types import SimpleNamespace

import pytest
import torch
from torch import nn
from torch.nn import functional

from casetrace.errors import Refused
from casetrace.networks.inputs import Inputs
from casetrace.networks.network import History
from casetrace.networks.outputs import call_for_logits

Output = namedtuple("Output", "loss logits")


class Ending(nn.Module):
    """A gated layer, confident enough that its probabilities round to 0 and 1."""

    def __init__(self, outputs, end, scale=100):
        super().__init__()
        torch.manual_seed(0)
        self.linear, self.end, self.scale = nn.Linear(3, outputs), end, scale

    def logits(self, x):
        return self.scale * self.linear(x * x.sigmoid())

    def forward(self, x):
        return self.end(self.logits(x))


SEVERAL = {
    "logits": lambda z: z,
    "squeezed": lambda z: z.squeeze(),
    "softmax": lambda z: z.softmax(-1),
    "softmax layer": nn.Softmax(dim=1),
    "log-softmax": lambda z: functional.log_softmax(z, dim=1),
    "log of softmax": lambda z: torch.softmax(z, 1).log(),
    "exp of log-softmax": lambda z: z.log_softmax(1).exp(),
    "one against the rest": torch.sigmoid,
    "tuple": lambda z: (z.softmax(1), z.sum(1).sigmoid()),
    "dict": lambda z: {"features": z * 2, "logits": z},
    "dict of one": lambda z: {"out": z.softmax(1)},
    "object": lambda z: SimpleNamespace(logits=z),
    "named tuple": lambda z: Output(z.sum(), z),
}
SINGLE = {
    "logit": lambda z: z,
    "flat logit": lambda z: z[:, 0],
    "sigmoid": nn.Sigmoid(),
    "squeezed sigmoid": lambda z: torch.sigmoid(z).squeeze(),
    "in place": lambda z: z.sigmoid_(),
    "clamped": lambda z: z.sigmoid().clamp(1e-7, 1 - 1e-7),
    "log-sigmoid": functional.logsigmoid,
    "both probabilities": lambda z: torch.cat([1 - (p := z.sigmoid()), p], 1),
}
CASES = [(3, end) for end in SEVERAL.values()] + [(1, end) for end in SINGLE.values()]


@pytest.mark.parametrize(("outputs", "end"), [*CASES, (2, lambda z: z.softmax(1)[:, 1])], ids=[*SEVERAL, *SINGLE, "p1"])
@pytest.mark.parametrize("sizes", [(1, 20), (20, 1)])
def test_every_form_of_output_gives_the_true_logits_and_their_gradients(outputs, end, sizes):
    module = Ending(outputs, end)
    for rows in sizes:
        x = torch.randn(rows, 3, requires_grad=True)
        logits, true = call_for_logits(module, (x,)), module.logits(x)
        assert torch.equal(logits, functional.pad(true, (1, 0)) if outputs == 1 else true)
        assert torch.equal(*(torch.autograd.grad(z[:, -1].sum(), x)[0] for z in (logits, true)))


def test_probabilities_made_by_hand_give_logits_up_to_a_shift():
    module, x = Ending(3, lambda z: (z.softmax(1) + (2 * z).softmax(1)) / 2, scale=1), torch.randn(5, 3)
    assert torch.allclose(call_for_logits(module, (x,)).softmax(1), module(x), atol=1e-6)


def test_a_single_probability_made_by_hand_can_be_declared():
    module, x = Ending(1, lambda z: 1 / (1 + (-z).exp()), scale=1), torch.randn(5, 3)
    assert torch.allclose(call_for_logits(module, (x,), probabilities=True)[:, 1:], module.logits(x), atol=1e-5)


def test_a_module_may_squash_its_output_in_eval_mode_only():
    module, x = Ending(3, None), torch.randn(5, 3)
    module.end = lambda z: z if module.training else z.softmax(1)
    for training in (True, False, True):
        assert torch.equal(call_for_logits(module.train(training), (x,)), module.logits(x))
    assert torch.equal(call_for_logits(copy.deepcopy(module), (x,)), module.logits(x))


@pytest.mark.parametrize(
    ("end", "cause"),
    [(lambda z: z.argmax(1), "int64"), (lambda z: {"a": z, "b": z}, "dict of a, b"), (lambda z: None, "NoneType")],
)
def test_an_output_without_scores_is_named(end, cause):
    with pytest.raises(Refused, match=cause):
        call_for_logits(Ending(3, end), (torch.randn(5, 3),))


def test_an_input_that_overflows_does_not_decide_how_later_outputs_are_read():
    module, x = Ending(3, SEVERAL["softmax"]), torch.randn(5, 3)
    assert call_for_logits(module, (x * torch.inf,)).isnan().any()
    assert torch.equal(call_for_logits(module, (x,)), module.logits(x))


def test_a_near_tie_is_settled_for_a_module_that_casts_to_float32():
    module, x = Ending(3, lambda z: z, scale=1e-6), torch.randn(20, 3)
    module.register_forward_pre_hook(lambda _, arguments: arguments[0].float())
    decided = History(module, [module.state_dict()]).deployed.decide(Inputs.of(x.numpy()))
    assert decided.tolist() == module(x).argmax(1).tolist()
