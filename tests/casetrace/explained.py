"""Small networks whose checkpoints differ, without the cost of training them."""

import numpy as np
import torch

from casetrace.explainer import Explainer
from casetrace.networks.inputs import Inputs, TrainingSet
from casetrace.networks.network import History

CPU = torch.device("cpu")


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype("f4")


def history_of(make, checkpoints=1, rule=None, drift=0.3):
    """Checkpoints that drift towards a seeded network. Batch norm gets statistics, and every bias a value."""
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        module = make()
        last = {
            name: tensor + 0.3 * torch.rand_like(tensor) if name.endswith(("running_var", "running_mean")) else tensor
            for name, tensor in module.state_dict().items()
        }
        learnt = dict(module.named_parameters())
        weights = [
            {
                name: tensor * (1 + drift * left / checkpoints * torch.randn_like(tensor)) if name in learnt else tensor
                for name, tensor in last.items()
            }
            for left in reversed(range(checkpoints))
        ]
    return History(module, weights, rule, CPU)


def explainer_of(make, *x, checkpoints=1, rule=None, order=None, **options):
    """Labels are the deployed checkpoint's predictions, except that every seventh is wrong."""
    history, inputs = history_of(make, checkpoints, rule), Inputs.of(*x)
    logits = history.deployed.logits(inputs)
    labels = (history.deployed.decide(inputs, logits) + (np.arange(len(inputs)) % 7 == 0)) % logits.shape[1]
    classes = tuple(map(str, range(logits.shape[1])))
    training = TrainingSet(inputs, labels, classes, np.arange(len(inputs)) if order is None else order)
    return Explainer(history, training, **options)


def by_row(index):
    return index.vectors[index.places[np.sort(index.rows)]]
