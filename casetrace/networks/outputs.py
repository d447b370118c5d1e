"""Logits from whatever a module returns."""

import torch
from torch import Tensor, nn

from casetrace.networks.inputs import Batch


def call_for_logits(module: nn.Module, batch: Batch) -> Tensor:
    """Run the module and return (rows, classes), with gradients. A single logit z becomes (0, z)."""
    logits: Tensor = module(*batch)
    logits = logits.reshape(len(batch[0]), -1)
    return torch.cat([torch.zeros_like(logits), logits], dim=1) if logits.shape[1] == 1 else logits
