"""Where networks run, and with what arithmetic."""

from contextlib import AbstractContextManager

import torch


def default_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def exact_arithmetic() -> AbstractContextManager[None]:
    """Keep cuDNN to repeatable algorithms in full precision. By default it rounds convolutions to 10 bits."""
    flags: AbstractContextManager[None] = torch.backends.cudnn.flags(
        enabled=True, benchmark=False, deterministic=True, allow_tf32=False
    )
    return flags
