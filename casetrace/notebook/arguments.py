"""Inputs, labels and checkpoints, in the forms that a notebook has them."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import Dataset, default_collate

from casetrace.arrays import Array, Integers
from casetrace.data.cells import text_of
from casetrace.errors import Refused
from casetrace.imports.folders import find_checkpoints, sequence
from casetrace.imports.keys import fit_weights
from casetrace.imports.tensors import read_trusted
from casetrace.networks.inputs import Inputs
from casetrace.networks.network import Weights

Data = Any
"""An array, a tensor, a data frame of numbers, or a tuple of them for a network that takes several."""
File = str | PathLike[str]
Checkpoints = File | Sequence[File | Weights | nn.Module]
Shapes = tuple[tuple[int, ...], ...]


def array_of(data: Data) -> Array:
    if isinstance(data, Tensor):
        return data.detach().cpu().numpy()
    return np.asarray(data)


def inputs_of(data: Data, shapes: Shapes | None = None, columns: Sequence[str] | None = None) -> Inputs:
    """With `shapes`, one instance's in training, check the data against them, and take a lone instance too."""
    if isinstance(data, Dataset):
        return Inputs(len(data), lambda rows: default_collate([data[row][:-1] for row in rows.tolist()]))  # type: ignore[arg-type]
    parts = [_numbers(part, columns) for part in (data if isinstance(data, tuple) else [data])]
    if shapes is not None:
        if tuple(part.shape for part in parts) == shapes:
            parts = [part[None] for part in parts]
        if (given := tuple(part.shape[1:] for part in parts)) != shapes:
            wanted, found = (" and ".join(map(str, each)) for each in (shapes, given))
            raise Refused(f"A training instance has the shape {wanted}, and these have {found}.")
    if len({len(part) for part in parts}) > 1:
        raise Refused(f"The inputs differ in their number of rows: {', '.join(str(len(part)) for part in parts)}.")
    return Inputs.of(*parts)


def _numbers(data: Data, columns: Sequence[str] | None) -> Array:
    """Take a data frame's columns, or one of its rows', by name if they are known."""
    framed = hasattr(data, "iloc")
    if framed and columns:
        names = {str(name): name for name in data.axes[-1]}
        if missing := [name for name in columns if name not in names]:
            raise Refused(f'The column "{missing[0]}" is missing.')
        data = data[[names[name] for name in columns]]
    array = array_of(data)
    if framed or array.dtype.kind not in "fiu":
        try:
            array = array.astype(np.float32)
        except (TypeError, ValueError) as error:
            raise Refused(
                f"Inputs must be the numbers that the network takes, so encode them first ({error})."
            ) from error
    return array


def labels_of(x: Data, y: Data, classes: Sequence[str], count: int) -> Integers:
    """Read class numbers, or labels that are among `classes`. Without `y`, a dataset's items end in theirs."""
    if y is None and not isinstance(x, Dataset):
        raise Refused("Give the labels as `y`, or a torch Dataset of (input, label) as `x`.")
    values = array_of([x[row][-1] for row in range(count)] if y is None else y)
    if values.size != count:
        raise Refused(f"There are {count} instances, so there must be {count} labels, not the shape {values.shape}.")
    distinct, places = np.unique(values.reshape(-1), return_inverse=True)
    names = [text_of(int(value) if isinstance(value, bool) else value) for value in distinct.tolist()]
    numbered = [str(number) for number in range(len(classes))] if values.dtype.kind in "bfiu" else []
    known = classes if set(names) <= set(classes) or not numbered else numbered
    if strangers := [name for name in names if name not in known]:
        raise Refused(
            f'The label "{strangers[0]}" is not one of the network\'s {len(classes)} classes. '
            "Give class numbers from 0, or list the labels in the order of its outputs as `classes`."
        )
    return np.array([known.index(name) for name in names], np.int64)[places]


def weights_of(checkpoints: Checkpoints, module: nn.Module) -> list[Weights]:
    """Read a folder in the order of its epochs, or a list in its own order."""
    if isinstance(checkpoints, str | PathLike):
        files = find_checkpoints(Path(checkpoints))

        def same(first: str, second: str) -> bool:
            return _equal(*(_weights(files[name], module, name) for name in (first, second)))

        return [_weights(files[name], module, name) for name in sequence(list(files), None, same).names]
    if isinstance(checkpoints, Mapping | nn.Module) or not len(checkpoints):
        raise Refused("Give the checkpoints as a folder, or as a list from the first to the deployed one.")
    found = [_weights(each, module, f"Checkpoint {number}") for number, each in enumerate(checkpoints, 1)]
    if len(found) > 1 and all(_equal(found[0], other) for other in found[1:]):
        raise Refused("The checkpoints are all the same. Keep `copy.deepcopy(model.state_dict())` after each epoch.")
    return found


def _weights(checkpoint: File | Weights | nn.Module, module: nn.Module, name: str) -> Weights:
    if isinstance(checkpoint, str | PathLike):
        checkpoint = read_trusted(Path(checkpoint))
    return fit_weights(checkpoint.state_dict() if isinstance(checkpoint, nn.Module) else checkpoint, module, name)


def _equal(first: Weights, second: Weights) -> bool:
    return all(torch.equal(tensor.cpu(), second[name].cpu()) for name, tensor in first.items())
