"""Writing a training set of images or tensors as a file that Casetrace imports, with each item at its own row."""

import io
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from casetrace.arrays import Array
from casetrace.errors import Refused
from casetrace.recording.folder import replacing
from casetrace.recording.views import View, as_array


class _MixedShapes(Exception):
    pass


def write_items(view: View, classes: Sequence[str] | None, stem: Path) -> tuple[Path, int]:
    """Write the original images or else the tensors, an item at a time. Also return the highest class number."""
    if len(view[0][0]) > 1:
        raise Refused("The model takes several tensors. Pass the raw table that they come from as `rows=`.")
    originals = view.originals()
    if originals is not None:
        originals.refuse_randomness()
    try:
        with replacing(path := stem.with_suffix(".npz")) as partial:
            return path, _write_npz(originals or view, classes, partial)
    except _MixedShapes:
        if originals is None:
            raise Refused("The dataset's items differ in shape, and are not images.") from None
    with replacing(path := stem.with_suffix(".zip")) as partial:
        return path, _write_zip(originals, classes, partial)


def _write_npz(view: View, classes: Sequence[str] | None, path: Path) -> int:
    first, numbers = _values(view[0][0][0]), []
    header = {"descr": first.dtype.str, "fortran_order": False, "shape": (len(view), *first.shape)}
    with zipfile.ZipFile(path, "w") as archive:
        with archive.open("x.npy", "w", force_zip64=True) as file:
            np.lib.format.write_array_header_1_0(file, header)
            for (item,), number in view:
                if (values := _values(item)).shape != first.shape:
                    raise _MixedShapes
                file.write(values.astype(first.dtype, copy=False).tobytes())
                numbers.append(number)
        with archive.open("y.npy", "w", force_zip64=True) as file:
            np.lib.format.write_array(file, np.array([_label(number, classes) for number in numbers]))
    return max(numbers)


def _write_zip(view: View, classes: Sequence[str] | None, path: Path) -> int:
    highest = 0
    with zipfile.ZipFile(path, "w") as archive:
        for row, ((item,), number) in enumerate(view):
            Image.fromarray(_values(item)).save(picture := io.BytesIO(), "PNG", compress_level=1)
            archive.writestr(zipfile.ZipInfo(f"{_label(number, classes)}/{row:08}.png"), picture.getvalue())
            highest = max(highest, number)
    return highest


def _values(item: Any) -> Array:
    """Lay a picture out as (height, width) or (height, width, 3). Anything else stays as the model gets it."""
    if isinstance(item, Image.Image):
        return np.asarray(item if item.mode == "L" else item.convert("RGB"))
    values: Array = as_array(item)
    if values.dtype == np.uint8 and values.ndim == 3:
        values = values if values.shape[2] in (1, 3) else values.transpose(1, 2, 0)
        return values[..., 0] if values.shape[2] == 1 else values
    return values


def _label(number: int, classes: Sequence[str] | None) -> str:
    if classes is not None and number >= len(classes):
        raise Refused(f"An item is of class {number}, and only {len(classes)} classes are named.")
    return str(number) if classes is None else classes[number]
