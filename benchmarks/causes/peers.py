"""Captum's TracInCPFast and kronfluence's EK-FAC, asked the same question as a trace.

Both return (flags, training rows): how far each row pushes a flag from its expected label towards its prediction.
"""

import copy
from tempfile import TemporaryDirectory

import numpy as np
import torch
from captum.influence import TracInCPFast
from kronfluence import Analyzer, ScoreArguments, Task, prepare_model
from torch import nn
from torch.nn import functional
from torch.utils.data import TensorDataset

from benchmarks.causes.subjects import Subject
from casetrace.arrays import Array
from casetrace.networks.inputs import Labelled
from casetrace.networks.network import History

_CPU = torch.device("cpu")
_BATCH = 256


def _tensors(rows: Labelled, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    return rows.inputs.batch(np.arange(len(rows.labels)), device)[0], torch.as_tensor(rows.labels, device=device)


def _training(subject: Subject, device: torch.device) -> TensorDataset:
    return TensorDataset(*_tensors(subject.labelled(subject.training.rows), device))


def tracin(subject: Subject, history: History, flags: Labelled) -> Array:
    def load(module: nn.Module, weights: dict) -> float:
        module.load_state_dict(weights)
        return 1.0

    module = copy.deepcopy(history.deployed.module)
    loss, training = nn.CrossEntropyLoss(reduction="sum"), _training(subject, history.device)
    peer = TracInCPFast(module, module[-1], training, list(history.weights), load, loss, batch_size=_BATCH)
    return -peer.influence(_tensors(flags, history.device)).cpu().numpy()


class _Classification(Task):
    def compute_train_loss(self, batch, model, sample=False):
        logits = model(batch[0])
        labels = torch.multinomial(logits.detach().softmax(1), 1).flatten() if sample else batch[1]
        return functional.cross_entropy(logits, labels, reduction="sum")

    def compute_measurement(self, batch, model):
        """The negated margin of the expected label, as in kronfluence's own examples."""
        logits, expected = model(batch[0]), batch[1][:, None]
        return (logits.scatter(1, expected, -torch.inf).logsumexp(1) - logits.gather(1, expected)[:, 0]).sum()


def kronfluence(subject: Subject, history: History, flags: Labelled, dampings: tuple) -> list[Array]:
    """Return scores for each damping. None is kronfluence's own heuristic."""
    torch.manual_seed(0)
    task, training, queries = _Classification(), _training(subject, _CPU), TensorDataset(*_tensors(flags, _CPU))
    module = prepare_model(copy.deepcopy(history.deployed.module).to(memory_format=torch.contiguous_format), task)
    with TemporaryDirectory() as folder:
        analyser = Analyzer("peer", module, task, disable_tqdm=True, output_dir=folder)
        analyser.fit_all_factors("ekfac", training, per_device_batch_size=_BATCH)
        for damping in dampings:
            arguments = ScoreArguments(damping_factor=damping)
            analyser.compute_pairwise_scores(
                str(damping), "ekfac", queries, training, len(queries), _BATCH, score_args=arguments
            )
        return [-analyser.load_pairwise_scores(str(damping))["all_modules"].float().numpy() for damping in dampings]


def all_peers(subject: Subject, history: History, flags: Labelled) -> dict[str, Array]:
    default, heuristic = kronfluence(subject, history, flags, (1e-8, None))
    return {"TracIn": tracin(subject, history, flags), "kronfluence": default, "kronfluence, damped": heuristic}


def pooled(scores: Array) -> Array:
    """Rank the training rows by the sum of each flag's standardised scores."""
    return np.argsort(-((scores - scores.mean(1, keepdims=True)) / scores.std(1, keepdims=True)).sum(0))
