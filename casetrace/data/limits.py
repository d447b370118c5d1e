"""How much a file may hold. Each limit is checked before the work that it bounds."""

from casetrace.errors import Refused

FILE_BYTES = 4 * 2**30
UNPACKED_BYTES = 16 * 2**30
WORKBOOK_BYTES = 2 * 2**30
"""Unpacked. A sheet is held in memory cell by cell."""
SHEET_CELLS = 100_000_000
LINE_BYTES = 4 * 2**20
CELLS = 2**30
COLUMNS = 10_000
CLASSES = 30_000
IMAGES = 2_000_000
IMAGE_BYTES = 256 * 2**20
PIXELS = 80_000_000


def at_most(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise Refused(f"it has {count:,} {what}, and the limit is {limit:,}.")
