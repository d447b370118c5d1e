"""Reads the one sheet of a workbook that holds the table."""

import re
import zipfile
from itertools import islice
from pathlib import Path

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from casetrace.data import limits
from casetrace.data.cells import Vocabulary, columns_of, text_of
from casetrace.data.headers import HEAD_ROWS, FindLayout, Grid, Layout
from casetrace.data.schema import ReadOptions
from casetrace.data.wording import listed, quoted
from casetrace.errors import Refused

_DIMENSION = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')


def read(path: Path, options: ReadOptions, find_layout: FindLayout) -> Grid:
    _check_size(path)
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheets = [
                book.get_sheet_by_name(name, load_merged_cells=False) for name in _sheet_names(book, options.sheet)
            ]
    except CalamineError as error:
        raise Refused(f"the workbook is damaged or has a password ({error}).") from None
    sheet, layout = _choose(sheets, options, find_layout)
    rows = ([None if cell == "" else cell for cell in row] for row in islice(sheet.iter_rows(), layout.start, None))
    notes = [f"The table is on the sheet {quoted(sheet.name)}."] if len(sheets) > 1 else []
    return Grid(layout.names, columns_of(rows, layout.width), [*notes, *layout.notes])


def _check_size(path: Path) -> None:
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        limits.at_most(sum(entry.file_size for entry in archive.infolist()), limits.WORKBOOK_BYTES, "bytes unpacked")
        for name in archive.namelist():
            with archive.open(name) as part:
                if corner := _DIMENSION.search(part.read(4096)):
                    width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(corner[1])))
                    limits.at_most(width * int(corner[2]), limits.SHEET_CELLS, "cells in a sheet's used range")


def _sheet_names(book: CalamineWorkbook, wanted: str | None) -> list[str]:
    if wanted is None:
        shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
        return [sheet.name for sheet in book.sheets_metadata if (sheet.typ, sheet.visible) == shown]
    if (place := Vocabulary(book.sheet_names).find(wanted)) is None:
        raise Refused(f"it has no sheet named {quoted(wanted)}, only {listed(book.sheet_names)}.")
    return [book.sheet_names[place]]


def _choose(sheets: list[CalamineSheet], options: ReadOptions, find_layout: FindLayout) -> tuple[CalamineSheet, Layout]:
    tables, refusals = [], []
    for sheet in sorted((sheet for sheet in sheets if sheet.height), key=lambda sheet: -sheet.height * sheet.width):
        try:
            head = [[text_of(cell) for cell in row] for row in islice(sheet.iter_rows(), HEAD_ROWS)]
            tables.append((sheet, find_layout(head)))
        except Refused as refusal:
            refusals.append(refusal)
    if not tables:
        raise refusals[0] if refusals else Refused("it is empty.")
    if label := options.label:
        tables = [table for table in tables if Vocabulary(table[1].names or ()).find(label) is not None] or tables
    if len(tables) > 1:
        names = listed(sheet.name for sheet, _ in tables)
        raise Refused(f"the table could be on any of the sheets {names}. Save one alone, or import with --sheet.")
    return tables[0]
