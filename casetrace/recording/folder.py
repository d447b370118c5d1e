"""A recording on disk: a folder of checkpoints, with the training set and a description beside them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from safetensors import SafetensorError, safe_open

from casetrace.data.schema import ReadOptions
from casetrace.errors import Refused
from casetrace.recipes import Recipe

DESCRIPTION = "recording.json"
_WITNESS = "casetrace.witness"


@dataclass(frozen=True)
class Recording:
    training: str
    """The name of a file in the folder, as is `validation`."""
    classes: tuple[str, ...]
    """In the order of the model's outputs."""
    validation: str | None = None
    options: ReadOptions = field(default_factory=ReadOptions)
    deployed: int | None = None
    threshold: float | None = None
    recipe: Recipe | None = None

    def __post_init__(self) -> None:
        if any(name and Path(name).name != name for name in (self.training, self.validation)):
            raise Refused(f"{DESCRIPTION} names a file outside its folder.")

    def write(self, folder: Path) -> None:
        with replacing(folder / DESCRIPTION) as path:
            path.write_bytes(msgspec.json.format(msgspec.json.encode(self)))


def read_recording(folder: Path) -> Recording | None:
    if not (path := folder / DESCRIPTION).is_file():
        return None
    try:
        return msgspec.json.decode(path.read_bytes(), type=Recording)
    except msgspec.DecodeError as error:
        raise Refused(f"{path} is damaged: {error}.") from error


def checkpoint_name(epoch: int) -> str:
    return f"epoch_{epoch:03}.safetensors"


def recorded_epochs(folder: Path) -> dict[int, Path]:
    return dict(sorted((int(path.stem.removeprefix("epoch_")), path) for path in folder.glob("epoch_*.safetensors")))


@dataclass(frozen=True)
class Witness:
    """What the user's own model made of a few training rows. It travels in the checkpoint's header."""

    rows: list[int]
    classes: tuple[str, ...]
    logits: list[list[float]]

    def __post_init__(self) -> None:
        if not self.rows or [len(row) for row in self.logits] != [len(self.classes)] * len(self.rows):
            raise ValueError(f"the model does not give one output for each of {len(self.classes)} classes")

    def metadata(self) -> dict[str, str]:
        return {_WITNESS: msgspec.json.encode(self).decode()}


def read_witness(checkpoint: Path) -> Witness | None:
    try:
        with safe_open(checkpoint, "numpy") as file:
            text = (file.metadata() or {}).get(_WITNESS)
        return msgspec.json.decode(text, type=Witness) if text else None
    except (SafetensorError, msgspec.DecodeError) as error:
        raise Refused(f"The outputs recorded in the deployed checkpoint cannot be read: {error}.") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a place to write, which becomes `path` only once it is whole."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        yield partial
        with partial.open("ab") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
