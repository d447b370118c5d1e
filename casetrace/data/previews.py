"""What was read from a file, in brief, for a person to check before importing it."""

import base64
from dataclasses import dataclass, replace

from casetrace.data.cells import text_of
from casetrace.data.instances import UNKNOWN, Instances, Reading
from casetrace.data.pictures import png
from casetrace.data.schema import Column, ColumnKind, Schema

_ARRAY_VALUES = 12
_LONGEST = 200


@dataclass(frozen=True)
class ColumnPreview:
    name: str
    kind: ColumnKind
    missing: int
    distinct: int | None
    """For a category."""


@dataclass(frozen=True)
class RowPreview:
    row: int
    label: str | None
    id: str | None
    values: tuple[str, ...] = ()
    """A table's cells, in the order of the columns, or an array's first numbers."""
    picture: str | None = None
    """A PNG in base64."""


@dataclass(frozen=True)
class Preview:
    schema: Schema
    instances: int
    validation: int
    classes: dict[str, int]
    columns: tuple[ColumnPreview, ...]
    rows: tuple[RowPreview, ...]
    notes: tuple[str, ...]


def preview(reading: Reading, rows: int = 10) -> Preview:
    """Show a table's first rows. Images are often sorted by class, so they are taken at even steps."""
    instances = reading.instances
    schema, count = instances.schema, len(instances)
    step = max(count // rows, 1) if schema.kind == "image" else 1
    return Preview(
        schema,
        count,
        len(reading.validation or ()),
        instances.class_counts(),
        tuple(_column(column, instances) for column in schema.columns),
        tuple(_row(instances, row) for row in range(0, count, step)[:rows]),
        reading.notes,
    )


def _column(column: Column, instances: Instances) -> ColumnPreview:
    cells = instances.values[column.name]
    distinct = len(cells.unique().drop_null()) if column.kind == "category" else None
    return ColumnPreview(column.name, column.kind, cells.null_count, distinct)


def _row(instances: Instances, row: int) -> RowPreview:
    schema, number = instances.schema, instances.labels[row]
    label = None if number == UNKNOWN else schema.classes[number]
    shown = RowPreview(row, label, None if instances.ids is None else instances.ids[row].as_py())
    if schema.kind == "image":
        return replace(shown, picture=base64.b64encode(png(instances.array()[row])).decode())
    if schema.kind == "array":
        return replace(shown, values=tuple(f"{value:g}" for value in instances.array()[row].flat[:_ARRAY_VALUES]))
    return replace(shown, values=tuple(text_of(cells[row].as_py())[:_LONGEST] for cells in instances.values.columns))
