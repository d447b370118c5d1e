"""The raw rows behind a Dataset of encoded ones."""

from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from casetrace.data.cells import Cells, as_text, tidied
from casetrace.data.schema import ReadOptions
from casetrace.errors import Refused
from casetrace.imports.samples import sample_rows
from casetrace.recording.folder import replacing
from casetrace.recording.views import View

_ROWS_COMPARED = 2000
_CATEGORIES = 100
_TELLING_ROWS = 480


def raw_table(view: View, rows: Any, label: str) -> pa.Table:
    """Return the raw row behind each item, with its label as text."""
    table = pa.Table.from_pandas(rows, preserve_index=False) if hasattr(rows, "iloc") else pa.table(rows)
    source, places = view.source()
    if len(table) != len(view):
        if len(table) != len(source):
            raise Refused(f"There are {len(table)} rows for {len(view)} items. Give one row for each, in their order.")
        table = table.take(pa.array(places))
    if label not in table.column_names:
        raise Refused(f'The rows have no column "{label}". Name the label\'s column with `label=`.')
    if table[label].null_count:
        raise Refused(f'{table[label].null_count} of the rows have no "{label}".')
    return table.set_column(table.column_names.index(label), label, _text(table[label]))


def table_options(table: pa.Table, label: str, id: str | None) -> ReadOptions:
    """Keep each column to the kind that the model knows it as, so that the text "12" does not become a number."""
    kinds = {field.name: field.type for field in table.schema if field.name not in (label, id)}
    numbers = [name for name, kind in kinds.items() if pa.types.is_integer(kind) or pa.types.is_floating(kind)]
    words = [name for name, kind in kinds.items() if name not in numbers and not pa.types.is_temporal(kind)]
    return ReadOptions(label, id, category=tuple(words), number=tuple(numbers), label_case="keep")


def telling_rows(table: pa.Table) -> list[int]:
    """Find a row for each category and each column's missing value, where preprocessing goes wrong unnoticed."""
    rows: set[int] = set()
    for cells in table.columns:
        numeric = pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)
        values = (cells.is_null() if numeric else _text(cells)).combine_chunks()
        if len(distinct := values.unique()) <= _CATEGORIES:
            rows.update(pc.index_in(distinct, values).to_numpy().tolist())
    return sorted(rows)[:_TELLING_ROWS]


def write_table(view: View, table: pa.Table, label: str, stem: Path) -> tuple[Path, dict[int, str]]:
    """Also return the label that each class number turns out to stand for."""
    labels = [str(value) for value in table[label].to_pylist()]
    one_of_each = {value: row for row, value in enumerate(labels)}.values()
    names: dict[int, str] = {}
    for row in (*one_of_each, *sample_rows(len(view), _ROWS_COMPARED).tolist()):
        if (name := names.setdefault(number := view[row][1], labels[row])) != labels[row]:
            raise Refused(
                f'Class {number} is "{name}" in one row and "{labels[row]}" in row {row}. '
                "Give the rows in the dataset's own order."
            )
    with replacing(path := stem.with_suffix(".parquet")) as partial:
        pq.write_table(table, partial)
    return path, names


def _text(cells: Cells) -> Cells:
    return tidied(as_text(cells.cast(cells.type.value_type) if pa.types.is_dictionary(cells.type) else cells))
