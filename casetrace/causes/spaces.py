"""A space in which one class's instances are compared, as the network sees them."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from casetrace.causes.layers import gather
from casetrace.networks.inputs import Inputs
from casetrace.networks.network import Network

_WIDTH = 1024
_ROWS_AT_ONCE = 4096
_DAMPINGS = (10.0, 1.0)


class Space:
    """Joins the inputs of the first and last dense layers, each centred on the class, whitened and of unit length.

    The first tells instances apart even where the network has learnt to treat them alike. The last knows what matters.
    """

    def __init__(self, network: Network, layers: list[str], members: Inputs) -> None:
        self.network, self.layers = network, layers[:1] + layers[1:][-1:]
        sample = np.linspace(0, len(members) - 1, min(len(members), _ROWS_AT_ONCE)).astype(np.int64)
        views = self._views(members.take(sample))
        self.means = [view.mean(0) for view in views]
        self.whiteners = [_whitener(view - view.mean(0), d) for view, d in zip(views, _DAMPINGS, strict=True)]

    def _views(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        read = gather(self.network, self.layers, inputs, _WIDTH).inputs
        return read[0], read[-1]

    def chunks(self, inputs: Inputs) -> Iterator[Tensor]:
        """Yield (rows, width) a bounded number of rows at a time. The inner product of two rows is a cosine."""
        for start in range(0, len(inputs), _ROWS_AT_ONCE):
            views = self._views(inputs.take(np.arange(start, min(start + _ROWS_AT_ONCE, len(inputs)))))
            parts = zip(views, self.means, self.whiteners, strict=True)
            yield (
                torch.cat([functional.normalize((view - mean) @ whitener) for view, mean, whitener in parts], 1)
                / 2**0.5
            )

    def embed(self, inputs: Inputs) -> Tensor:
        return torch.cat(list(self.chunks(inputs)))


def _whitener(centred: Tensor, damping: float) -> Tensor:
    moment = centred.T @ centred
    identity = torch.eye(len(moment), device=moment.device)
    damped = moment / moment.diagonal().mean().clamp(min=1e-20) + damping * identity
    whitener: Tensor = torch.linalg.solve_triangular(torch.linalg.cholesky(damped), identity, upper=False).T
    return whitener
