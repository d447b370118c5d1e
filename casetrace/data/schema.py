"""What a dataset's instances look like."""

from dataclasses import dataclass, field
from typing import Literal

ColumnKind = Literal["number", "category", "date", "text"]


@dataclass(frozen=True)
class Column:
    """One of the user's columns. Text (ids, free text) is kept and shown, and no built-in network reads it."""

    name: str
    kind: ColumnKind
    names: dict[str, str] = field(default_factory=dict)
    """Display names for a category's codes."""


@dataclass(frozen=True)
class Schema:
    """Fixed when a dataset is imported. Its validation and query files are read to fit it."""

    kind: Literal["table", "image", "array"]
    classes: tuple[str, ...]
    class_names: dict[str, str] = field(default_factory=dict)
    """Display names for labels."""
    columns: tuple[Column, ...] = ()
    label: str | None = None
    id: str | None = None
    shape: tuple[int, ...] = ()
    """One instance's shape: (height, width, channels) for an image, and () for a table."""
    dtype: str | None = None


@dataclass(frozen=True)
class ReadOptions:
    """What a user can say about a file. Each field is an option of `casetrace dataset add`."""

    label: str | None = None
    id: str | None = None
    ignore: tuple[str, ...] = ()
    category: tuple[str, ...] = ()
    header: bool = True
