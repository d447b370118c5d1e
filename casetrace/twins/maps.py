"""Feature activation maps: where in an image one latent feature comes from."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from casetrace.networks.devices import exact_arithmetic
from casetrace.networks.inputs import Batch
from casetrace.twins.layers import FeatureLayer

_LARGEST_GRID = 32


@torch.enable_grad()
def activation_maps(layer: FeatureLayer, batch: Batch, feature: int, sign: float) -> Tensor | None:
    """Return (rows, height, width) from 0 to 1, or None if the feature does not come from a convolution.

    The last convolutional output is multiplied by the weights that lead to the feature, which are its gradient, and
    summed over channels. After global pooling that leaves the feature's own channel. `sign` says whether the feature
    counts by rising or by falling.
    """
    with _LastGrid() as last:
        features, _, _ = layer.record(tuple(p.clone().requires_grad_(p.is_floating_point()) for p in batch))
    if last.grid is None or not last.grid.requires_grad:
        return None
    with exact_arithmetic():
        (weights,) = torch.autograd.grad(features[0][:, feature].sum(), last.grid, allow_unused=True)
    if weights is None:
        return None
    maps = sign * (weights * last.grid.detach()).sum(1)
    maps = functional.adaptive_avg_pool2d(maps, (min(maps.shape[1], _LARGEST_GRID), min(maps.shape[2], _LARGEST_GRID)))
    return (maps.clamp(min=0) / maps.amax((1, 2), keepdim=True).clamp(min=0)).nan_to_num(0)


class _LastGrid(TorchFunctionMode):
    """Follows the last convolution's output through activations, sums and pooling, for as long as it is a grid."""

    def __init__(self) -> None:
        self.grid: Tensor | None = None
        self.channels: int | None = None

    def __torch_function__(
        self, func: Callable[..., Any], types: object, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        result = func(*args, **(kwargs or {}))
        if not isinstance(result, Tensor):
            return result
        name, is_grid = getattr(func, "__name__", ""), result.ndim == 4 and result.shape[2:].numel() > 1
        if name == "conv2d" and is_grid:
            self.channels = result.shape[1]
        if name == "linear" and result.ndim > 2:
            # A transformer's patches are mixed by attention, so no weights lead from a place to a feature.
            self.grid = None
        elif is_grid and result.shape[1] == self.channels and result.requires_grad:
            self.grid = result
        return result
