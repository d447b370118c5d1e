"""Conditions on a table's columns, in the user's own terms, that some rows might share."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from casetrace.arrays import Mask
from casetrace.data.schema import Column

_COMMONEST = 2
_TAILS = (0, 0.02, 0.05, 0.1, 0.2, 0.3)
_OPERATORS = {"=": "equal", ">=": "greater_equal", "<=": "less_equal"}


@dataclass(frozen=True)
class Condition:
    column: Column
    operator: Literal["=", ">=", "<=", "is missing"]
    value: object = None

    def holds(self, table: pa.Table) -> Mask:
        cells = table[self.column.name]
        if self.operator == "is missing":
            return np.asarray(cells.is_null())
        found = pc.call_function(_OPERATORS[self.operator], [cells, pa.scalar(self.value, cells.type)])
        return np.asarray(found.fill_null(False))

    def __str__(self) -> str:
        if self.operator == "is missing":
            return f"{self.column.name} is missing"
        text = f"{self.value:.12g}" if isinstance(self.value, float) else str(self.value)
        shown = text.removesuffix(" 00:00:00") if self.column.kind == "date" else self.column.names.get(text, text)
        return f"{self.column.name} {self.operator} {shown}"


def conditions(column: Column, table: pa.Table) -> Iterator[Condition]:
    """Propose conditions that much of the table meets."""
    cells = table[column.name]
    if cells.null_count:
        yield Condition(column, "is missing")
    present = cells.drop_null().combine_chunks()
    if column.kind == "text" or not len(present):
        return
    counts = pc.value_counts(present)
    for position in np.argsort(-counts.field("counts").to_numpy(), kind="stable")[:_COMMONEST]:
        yield Condition(column, "=", counts.field("values")[position].as_py())
    if column.kind != "category":
        ordered, skipped = present.sort(), sorted({int(tail * len(present)) for tail in _TAILS})
        for value in dict.fromkeys(ordered[skip].as_py() for skip in skipped):
            yield Condition(column, ">=", value)
        for value in dict.fromkeys(ordered[-1 - skip].as_py() for skip in skipped):
            yield Condition(column, "<=", value)
