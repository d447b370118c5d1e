"""The tensors in a checkpoint file. Those nested under a key are named "key/name"."""

from collections import OrderedDict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from casetrace.errors import Refused
from casetrace.networks.network import Weights

_DEEPEST = 3


def read_safetensors(path: Path, name: str) -> Weights:
    try:
        return load_file(path)
    except SafetensorError as error:
        raise Refused(
            f"{name} is not a whole safetensors file ({error}). Only `casetrace run import` converts .pt and .ckpt."
        ) from error


def read_trusted(path: Path) -> Weights:
    """Read a file that the operator chose. Never call this on an upload: all but safetensors are pickles."""
    if path.suffix.lower() == ".safetensors":
        return read_safetensors(path, path.name)
    tensors = dict(_walk(unpickle(path), ""))
    if not tensors:
        raise Refused(f"{path.name} holds no weights by name. Save `model.state_dict()`, not the model itself.")
    return tensors


def unpickle(path: Path) -> Any:
    """Load with `weights_only`. The settings saved beside the weights become empty stand-ins, and are not imported."""
    try:
        foreign = torch.serialization.get_unsafe_globals_in_checkpoint(path) if is_zipfile(path) else []
        with torch.serialization.safe_globals([(_stand_in(name), name) for name in foreign]):
            return torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:
        raise Refused(
            f"{path.name} is damaged, or holds more than weights can be safely read from ({type(error).__name__}). "
            "Save `model.state_dict()` with torch.save or safetensors."
        ) from error


def serialise(weights: Weights, metadata: dict[str, str] | None = None) -> bytes:
    """Give the same bytes for the same weights. Each is copied, since safetensors refuses tensors that share memory."""
    return save({name: tensor.detach().to("cpu", copy=True).contiguous() for name, tensor in weights.items()}, metadata)


def _walk(saved: object, place: str) -> Iterator[tuple[str, Tensor]]:
    if isinstance(saved, Mapping) and place.count("/") <= _DEEPEST:
        for key, value in saved.items():
            if isinstance(key, str) and isinstance(value, Tensor):
                yield place + key, value
            elif isinstance(key, str):
                yield from _walk(value, f"{place}{key}/")


def _stand_in(name: str) -> type:
    class StandIn:
        def __new__(cls, *arguments: object) -> Any:
            # The restricted unpickler will only put items into a real dict.
            return OrderedDict() if "dict" in name.lower() else super().__new__(cls)

        def __setstate__(self, state: object) -> None:
            pass

    return StandIn
