"""Instances and inputs as people see them: a picture, or their own columns and values."""

import base64
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

import numpy as np

from casebase import browsing, inputs, shards
from casebase.models import Dataset, Input, Run, Version
from casetrace.arrays import Array
from casetrace.data.cells import text_of
from casetrace.data.pictures import png
from casetrace.data.schema import Schema
from casetrace.twins.pictures import overlay

THUMBNAIL, PORTRAIT = 128, 448
_ARRAY_VALUES = 48
_LISTED_COLUMNS = 16


@dataclass
class Specimen:
    """It has no row if it is a decision's input, and neither values nor pixels once it is erased."""

    values: dict[str, str] = field(default_factory=dict)
    pixels: Array | None = None
    row: int | None = None
    label: str = ""
    state: str = ""
    id: str | None = None
    notes: Sequence[str] = ()
    """What a listing says beside it, under its `headings`."""
    tick: str = ""
    """What its tick box sends, if not its row."""
    ticked: bool = False

    @property
    def thumbnail(self) -> str:
        return self._picture(THUMBNAIL)

    @property
    def portrait(self) -> str:
        return self._picture(PORTRAIT)

    def _picture(self, size: int) -> str:
        """Small images go as they are, and the browser enlarges them."""
        if self.pixels is None:
            return ""
        return embedded(png(self.pixels) if max(self.pixels.shape[:2]) <= size else overlay(self.pixels, None, size))

    @property
    def gist(self) -> str:
        return " · ".join(f"{name} {value or 'missing'}" for name, value in list(self.values.items())[:5])

    @property
    def entries(self) -> list[tuple[str, str]]:
        """A template that asked for `values.items` would get a column of that name."""
        return list(self.values.items())

    @property
    def cells(self) -> list[str]:
        return list(self.values.values())[:_LISTED_COLUMNS]


def embedded(picture: bytes) -> str:
    """A picture travels inside its page, so it is guarded as the page is and costs no further request."""
    return f"data:image/png;base64,{base64.b64encode(picture).decode()}"


def of_input(schema: Schema, stored: Input) -> Specimen:
    if stored.erased:
        return Specimen(state="erased")
    if schema.kind == "table":
        return _of_record(schema, json.loads(bytes(stored.values)))
    return _of_array(schema, inputs.instances_of(schema, [stored]).array()[0])


def of_rows(version: Version, rows: Iterable[int], run: Run | None = None) -> list[Specimen]:
    chosen, schema = np.fromiter(rows, np.int64), version.dataset.schema
    arrays = None if schema.kind == "table" else shards.read(version.dataset, chosen).array()
    specimens = []
    for place, found in enumerate(browsing.describe(version, chosen, run)):
        if found.state == "erased":
            one = Specimen()
        else:
            one = _of_record(schema, found.values or {}) if arrays is None else _of_array(schema, arrays[place])
        one.row, one.label, one.state, one.id = found.row, found.label, found.state, found.id
        specimens.append(one)
    return specimens


def _of_record(schema: Schema, record: Mapping[str, Any]) -> Specimen:
    cells = ((column, text_of(record.get(column.name))) for column in schema.columns)
    return Specimen({column.name: column.names.get(text, text) for column, text in cells})


def _of_array(schema: Schema, array: Array) -> Specimen:
    if schema.kind == "image":
        return Specimen(pixels=array)
    return Specimen({f"[{place}]": f"{value:g}" for place, value in enumerate(array.flat[:_ARRAY_VALUES])})


@dataclass(frozen=True)
class Listing:
    """What parts/listing.html draws, as a gallery or a table."""

    dataset: Dataset
    specimens: Sequence[Specimen]
    headings: Sequence[str] = ()
    tickable: bool = False
    run: Run | None = None
    """Links lead to the instances as this run saw them."""

    @property
    def query(self) -> str:
        return f"?{urlencode({'run': self.run.name})}" if self.run else ""

    @property
    def columns(self) -> list[str]:
        return next((list(one.values)[:_LISTED_COLUMNS] for one in self.specimens if one.values), [])

    @property
    def unlisted(self) -> int:
        return max(len(self.dataset.schema.columns) - _LISTED_COLUMNS, 0)
