"""Array types, and named arrays in a file that is mapped into memory instead of read."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save_file

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Arrays = Mapping[str, Array]

_HEADER_LENGTH_BYTES = 8
_DTYPES = {"BOOL": "?"} | {f"{kind}{8 * size}": f"<{kind.lower()}{size}" for kind in "FIU" for size in (1, 2, 4, 8)}


class Shelf(Protocol):
    """Where a run's indexes are kept, so that each is built once."""

    def get(self, name: str, build: Callable[[], Arrays]) -> Arrays: ...


def save_arrays(arrays: Arrays, path: Path) -> None:
    save_file({name: np.asarray(array, order="C") for name, array in arrays.items()}, path)


def map_arrays(path: Path) -> Arrays:
    """Open a safetensors file as arrays whose pages are shared between processes until one is written to."""
    data = np.asarray(np.memmap(path, mode="c"))
    body = _HEADER_LENGTH_BYTES + int.from_bytes(data[:_HEADER_LENGTH_BYTES].tobytes(), "little")
    header = json.loads(data[_HEADER_LENGTH_BYTES:body].tobytes())
    return {
        name: data[body:][slice(*entry["data_offsets"])].view(_DTYPES[entry["dtype"]]).reshape(entry["shape"])
        for name, entry in header.items()
    }
