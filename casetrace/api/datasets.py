"""Uploads, datasets, their versions and their instances."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from casetrace.data.schema import Column, ReadOptions

InstanceState = Literal["training", "held-out", "removed", "erased"]


@dataclass(frozen=True)
class UploadSummary:
    upload: UUID
    name: str
    size: int | None
    """For a file that comes in parts, its whole size."""
    received: int
    """For a file that comes in parts, the bytes that have arrived."""
    created: datetime


@dataclass(frozen=True)
class NewDataset:
    upload: UUID
    name: str
    options: ReadOptions = field(default_factory=ReadOptions)


@dataclass(frozen=True)
class DatasetSummary:
    dataset: str | None
    kind: str
    """table, image or array."""
    instances: int
    classes: dict[str, int]
    features: tuple[Column, ...]
    text: tuple[str, ...]
    """The columns of ids or free text, which are kept and shown, and which no built-in network reads."""
    shape: tuple[int, ...]
    validation: int
    """The size of the validation set that came with it."""
    notes: list[str]
    """What the reader matched, inferred or skipped."""
    created: datetime


@dataclass(frozen=True)
class VersionSummary:
    """A version, and how it differs from its parent."""

    dataset: str | None
    version: int
    parent: int | None
    removed: tuple[int, ...]
    relabelled: tuple[int, ...]
    labels: dict[int, str]
    """The new label of each relabelled row."""
    created: datetime


@dataclass(frozen=True)
class Selection:
    """Which instances to list. All conditions must hold."""

    label: str | None = None
    state: InstanceState | Literal["relabelled"] | None = None
    id: str | None = None
    """Part of the id column's value, or of an image's file name."""
    column: str | None = None
    """The table's column that `value`, `low` and `high` speak of."""
    value: str | None = None
    """A category, number or date to equal, or part of a text."""
    low: str | None = None
    """The least number or date."""
    high: str | None = None
    """The greatest number or date."""


@dataclass(frozen=True)
class InstanceSummary:
    row: int
    label: str
    imported_label: str
    state: InstanceState
    """Only a run holds instances out."""
    id: str | None
    values: dict[str, Any] | None
    """A table's row. Null for images and arrays, and once erased."""


@dataclass(frozen=True)
class InstancePage:
    results: list[InstanceSummary]
    next: str | None
    """The cursor of the next page, or null on the last."""
    count: int
    """On all pages together."""


@dataclass(frozen=True)
class LabelChange:
    version: int
    label: str | None
    """Null where that version removed it."""


@dataclass(frozen=True)
class InstanceDetail(InstanceSummary):
    input: dict[str, Any] | list[Any] | str | None
    """Its values in the form that a decision is submitted in. Null once erased."""
    history: list[LabelChange]
    trajectory: tuple[str, ...] | None
    """What each checkpoint predicts for it, if it was asked of a run that trained on it."""
