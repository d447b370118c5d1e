"""Reads a user's file in any format, as a dataset or as inputs for one."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Literal

from casetrace.data import delimited, image_sets, limits, pictures, tables, tensors, typed_files, workbooks
from casetrace.data.headers import FindLayout, Grid, dataset_layout, inputs_layout
from casetrace.data.image_sets import File
from casetrace.data.instances import Reading
from casetrace.data.schema import ReadOptions, Schema
from casetrace.data.wording import within
from casetrace.errors import Refused

__all__ = ["Reading", "read_dataset", "read_inputs"]

Format = Literal["delimited", "json", "parquet", "workbook", "arrays", "image", "images"]

_SIGNATURES: dict[bytes, Format] = {
    b"PAR1\x15": "parquet",
    b"\x93NUMPY": "arrays",
    b"\xd0\xcf\x11\xe0": "workbook",
    b'{"': "json",
    b"\x89PNG": "image",
    b"\xff\xd8\xff": "image",
}
_SUFFIXES: dict[str, Format] = {
    **dict.fromkeys(pictures.SUFFIXES, "image"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".npz", ".npy"), "arrays"),
    ".parquet": "parquet",
}
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}


@dataclass(frozen=True)
class _Source:
    format: Format
    path: Path
    files: list[File] = field(default_factory=list)


def read_dataset(path: Path, options: ReadOptions, *, name: str | None = None) -> Reading:
    """Read a file, or a folder of images. `name` is the user's name for a file that is stored under another."""
    with _opened(path, name or path.name) as source:
        if source.format in ("arrays", "image", "images"):
            if options.label or options.id or options.ignore or options.category or options.code_names:
                raise Refused("it is not a table, so it has no columns for --label, --id, --ignore or --category.")
            if source.format == "arrays":
                return tensors.read_dataset(source.path, options)
            return image_sets.read_dataset(source.files, options)
        return tables.to_dataset(_grid(source, options, partial(dataset_layout, options)), options)


def read_inputs(path: Path, schema: Schema, *, labelled: bool, name: str | None = None) -> Reading:
    """Read a validation, evaluation or query file to fit a dataset. Labels are optional unless `labelled`."""
    with _opened(path, name or path.name) as source:
        if source.format == "arrays" and schema.kind != "table":
            return tensors.read_inputs(source.path, schema, labelled=labelled)
        if source.files and schema.kind == "image":
            return image_sets.read_inputs(source.files, schema, labelled=labelled)
        if source.format in ("arrays", "image", "images") or schema.kind != "table":
            expected = {
                "table": "a table with its columns",
                "image": "images, an npz or an npy",
                "array": "an npz or npy",
            }
            raise Refused(f"it does not fit the dataset, which takes {expected[schema.kind]}.")
        grid = _grid(source, ReadOptions(), partial(inputs_layout, schema))
        return tables.to_inputs(grid, schema, labelled=labelled)


def _grid(source: _Source, options: ReadOptions, find_layout: FindLayout) -> Grid:
    if source.format == "parquet":
        return typed_files.read_parquet(source.path)
    if source.format == "json":
        return typed_files.read_json(source.path, options.encoding)
    if source.format == "workbook":
        return workbooks.read(source.path, options, find_layout)
    return delimited.read(source.path, options, find_layout)


@contextmanager
def _opened(path: Path, name: str) -> Iterator[_Source]:
    with within(name or str(path)), ExitStack() as stack:
        try:
            yield _identify(path, name, stack)
        except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
            raise Refused(f"the archive is damaged, cut short or packed in a rare way ({error}).") from None
        except OSError as error:
            raise Refused(f"it cannot be read: {error.strerror or error}.") from None


def _identify(path: Path, name: str, stack: ExitStack) -> _Source:
    """Go by the first bytes where a format has a signature, and by the name otherwise."""
    if path.is_dir():
        return _Source("images", path, image_sets.in_folder(path))
    size = path.stat().st_size
    limits.at_most(size, limits.FILE_BYTES, "bytes")
    with path.open("rb") as file:
        start = file.read(8)
    if not start:
        raise Refused("it is empty.")
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _identify_zip(path, stack)
    suffix = PurePosixPath(name.lower().removesuffix(".gz")).suffix
    found = next((found for signature, found in _SIGNATURES.items() if start.startswith(signature)), None)
    source = _Source(found or _SUFFIXES.get(suffix, "delimited"), path)
    if source.format != "image":
        return source
    shown = PurePosixPath(name if suffix in pictures.SUFFIXES else f"{name}.png")
    return replace(source, files=[File(shown, size, path.read_bytes)])


def _identify_zip(path: Path, stack: ExitStack) -> _Source:
    archive = stack.enter_context(zipfile.ZipFile(path))
    if _WORKBOOK_PARTS & set(archive.namelist()):
        return _Source("workbook", path)
    files = image_sets.in_zip(archive)
    if files and all(file.path.suffix == ".npy" for file in files):
        return _Source("arrays", path)
    if len(files) != 1 or files[0].path.suffix.lower() in (*pictures.SUFFIXES, ".zip"):
        return _Source("images", path, files)
    limits.at_most(files[0].size, limits.FILE_BYTES, "bytes unpacked")
    unpacked = Path(stack.enter_context(TemporaryDirectory()), "unpacked")
    unpacked.write_bytes(files[0].read())
    return _identify(unpacked, files[0].path.name, stack)
