"""What a dataset's instances look like."""

from dataclasses import dataclass, field
from typing import Literal

ColumnKind = Literal["number", "category", "date", "text"]
DecimalMark = Literal[".", ","]
ImageFit = Literal["crop", "stretch"]
DateOrder = Literal["day-first", "month-first"]


@dataclass(frozen=True)
class Column:
    """One of the user's columns. Text (ids, free text) is kept and shown, and no built-in network reads it."""

    name: str
    kind: ColumnKind
    names: dict[str, str] = field(default_factory=dict)
    """Display names for a category's codes."""


@dataclass(frozen=True)
class Spelling:
    """How a table writes its values, as far as it shows or the user says."""

    decimal: DecimalMark | None = None
    dates: DateOrder | None = None
    missing: tuple[str, ...] = ()
    """The user's own words for a missing value."""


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
    positions: tuple[str, ...] = ()
    """Every column of a table that had no header, in order. Its other files have none either."""
    spelling: Spelling = Spelling()
    stored: tuple[int, ...] = ()
    """One instance's shape in the user's npz, where an image may have its channels first or have none."""
    white: float | None = None
    """What a white pixel is in images of floats, if that is plain: 1 or 255."""
    image_fit: ImageFit = "crop"
    """How an image of other proportions is brought to `shape`."""


@dataclass(frozen=True)
class ReadOptions:
    """What a user can say about a file. Each field is an option of `casetrace dataset add`."""

    label: str | None = None
    id: str | None = None
    ignore: tuple[str, ...] = ()
    category: tuple[str, ...] = ()
    header: bool = True
    number: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    decimal: DecimalMark | None = None
    dates: DateOrder | None = None
    separator: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    label_case: Literal["merge", "keep"] | None = None
    """Whether labels that differ only in letter case are one class."""
    image_size: tuple[int, int] | None = None
    """(height, width)."""
    image_fit: ImageFit = "crop"
    class_names: dict[str, str] = field(default_factory=dict)
    code_names: dict[str, dict[str, str]] = field(default_factory=dict)
    """Display names by column and code. Such a column is a category."""
