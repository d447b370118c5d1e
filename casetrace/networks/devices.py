"""Where networks run, and with what arithmetic."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

import torch
from torch.nn import functional
from torch.overrides import TorchFunctionMode

_FLOATS_ALIGNED = 4


def default_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def exact_arithmetic() -> AbstractContextManager[None]:
    """Keep cuDNN to repeatable algorithms in full precision. By default it rounds convolutions to 10 bits."""
    flags: AbstractContextManager[None] = torch.backends.cudnn.flags(
        enabled=True, benchmark=False, deterministic=True, allow_tf32=False
    )
    return flags


class SteadyArithmetic(TorchFunctionMode):
    """Keeps a row's rounding independent of its place in the batch.

    MKL rounds a row by its alignment in memory, which differs from row to row unless a layer's width is a multiple
    of 4. Other linear layers therefore run in double precision, where the difference is lost on the way back.
    """

    def __torch_function__(
        self, func: Callable[..., Any], types: object, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        plain = func is functional.linear and not kwargs and args[0].dtype == torch.float32
        if plain and any(width % _FLOATS_ALIGNED for width in args[1].shape):
            return func(*(None if part is None else part.double() for part in args)).float()
        return func(*args, **(kwargs or {}))
