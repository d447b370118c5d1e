"""Reads a folder or zip of images, where each image's class is the name of the folder that holds it."""

import os
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from pathlib import Path, PurePosixPath
from statistics import median_low

import numpy as np
import pyarrow as pa

from casetrace.data import limits, pictures
from casetrace.data.cells import Vocabulary, cells_of, text_of
from casetrace.data.instances import Instances, Reading
from casetrace.data.labels import class_numbers, display_names, find_classes, unlabelled
from casetrace.data.schema import ReadOptions, Schema
from casetrace.data.wording import counted, listed, quoted, within
from casetrace.errors import Refused

_LITTER = re.compile(r"\..*|__MACOSX|Thumbs\.db|desktop\.ini|@eaDir", re.IGNORECASE)
_TRAINING = ("train", "training")
_VALIDATION = ("val", "valid", "validation", "test", "testing")
_OTHER_IMAGES = frozenset({".heic", ".heif", ".avif", ".jxl", ".dcm", ".svg", ".psd"})
_LARGEST_KEPT, _SHRUNK = 512, 256


@dataclass(frozen=True)
class File:
    path: PurePosixPath
    size: int
    read: Callable[[], bytes]

    @property
    def label(self) -> str:
        return self.path.parent.name


def in_zip(archive: zipfile.ZipFile) -> list[File]:
    """List files in the archive's own order. Nothing is unpacked to disk, so their names are only ever names."""
    entries = [entry for entry in archive.infolist() if not entry.is_dir()]
    limits.at_most(sum(entry.file_size for entry in entries), limits.UNPACKED_BYTES, "bytes unpacked")
    if any(entry.flag_bits & 1 for entry in entries):
        raise Refused("the zip has a password. Make one without.")
    files = [File(_path(_name(entry)), entry.file_size, partial(archive.read, entry)) for entry in entries]
    return [file for file in files if not any(map(_LITTER.fullmatch, file.path.parts))]


def in_folder(folder: Path) -> list[File]:
    """List files by folder and then by name, as torchvision's ImageFolder does."""
    return [
        File(_path(path.relative_to(folder).as_posix()), path.stat().st_size, path.read_bytes)
        for path in _walk(folder, frozenset())
    ]


def _walk(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    if folder.resolve() not in above:
        paths = sorted(path for path in folder.iterdir() if not _LITTER.fullmatch(path.name))
        yield from (path for path in paths if not path.is_dir())
        for path in filter(Path.is_dir, paths):
            yield from _walk(path, above | {folder.resolve()})


def _name(entry: zipfile.ZipInfo) -> str:
    """macOS writes names in UTF-8 without saying so."""
    try:
        return entry.filename if entry.flag_bits & 0x800 else entry.filename.encode("cp437").decode()
    except UnicodeError:
        return entry.filename


def _path(name: str) -> PurePosixPath:
    return PurePosixPath(*map(text_of, name.replace("\\", "/").split("/")))


def read_dataset(files: Sequence[File], options: ReadOptions) -> Reading:
    notes: list[str] = []
    training, held = _parts(_images(files, notes), notes)
    if stray := [file.path for file in training if len(file.path.parts) != len(training[-1].path.parts)]:
        raise Refused(
            f"{listed([stray[0], training[-1].path])} are at different depths, so their classes are not clear. "
            "Put every image directly in its class's folder."
        )
    if not training[0].label:
        raise Refused("the images are not in folders. Put each class's images in a folder named after it.")
    labels = cells_of([file.label for file in training])
    classes = find_classes(labels, replace(options, label_case=options.label_case or "keep"), declared=True)
    shape = _shape(training, options.image_size, notes)
    schema = Schema(
        "image", classes, display_names(options.class_names, classes, "classes"), shape=shape, dtype="uint8"
    )
    if held and all(Vocabulary(classes).find(file.label) is None for file in held[:: 1 + len(held) // 20]):
        notes.append(f"The images in {quoted(held[0].path.parent)} are not in the classes' folders, and are not used.")
        held = []
    elif held:
        notes.append(
            f"{counted(len(held), 'image')} under {quoted(held[0].path.parent.parent)} are the validation set."
        )
    validation = _instances(held, schema, notes, labelled=True) if held else None
    return Reading(_instances(training, schema, notes, labelled=True), validation, tuple(notes))


def read_inputs(files: Sequence[File], schema: Schema, *, labelled: bool) -> Reading:
    notes: list[str] = []
    images = _images(files, notes)
    if held := _parts(images, notes)[1]:
        images = held
        notes.append(f"Of the training and validation folders, the inputs are the {len(held):,} validation images.")
    return Reading(_instances(images, schema, notes, labelled=labelled), None, tuple(notes))


def _images(files: Sequence[File], notes: list[str]) -> list[File]:
    if odd := [file.path for file in files if file.path.suffix.lower() in _OTHER_IMAGES]:
        raise Refused(f"{listed(odd, 3)} cannot be read. Save such images as PNG or JPEG.")
    images = [file for file in files if file.path.suffix.lower() in pictures.SUFFIXES]
    others = [file.path for file in files if file.path.suffix.lower() not in pictures.SUFFIXES]
    if not images:
        raise Refused(f"it holds no images{', only ' * bool(others)}{listed(others, 5)}.")
    limits.at_most(len(images), limits.IMAGES, "images")
    limits.at_most(max(file.size for file in images), limits.IMAGE_BYTES, "bytes in one image")
    if others:
        notes.append(f"Skipped {counted(len(others), 'file')} other than images: {listed(others, 5)}.")
    return images


def _parts(images: list[File], notes: list[str]) -> tuple[list[File], list[File]]:
    """Split a set that has train/CLASS beside val/ or test/. A class that is itself named train has no folders."""
    depth = len(PurePosixPath(os.path.commonpath([file.path.parent for file in images])).parts)
    folders: dict[str, list[File]] = {}
    for file in images:
        folders.setdefault(file.path.parts[depth].lower(), []).append(file)
    training = next((name for name in _TRAINING if name in folders), None)
    if training is None or len(folders[training][-1].path.parts) < depth + 3:
        return images, []
    held = next((name for name in _VALIDATION if name in folders), "")
    if unused := [name for name in folders if name not in (training, held)]:
        notes.append(f"The images in {listed(unused)} are not used.")
    return folders[training], folders.get(held, [])


def _shape(images: list[File], size: tuple[int, int] | None, notes: list[str]) -> tuple[int, int, int]:
    measures = set()
    shorter = []
    for file in images:
        with within(str(file.path)):
            measures.add(measure := pictures.measure(file.read()))
        shorter.append(min(measure[:2]))
    sizes = {(height, width) for height, width, _ in measures}
    if size is None:
        side = median_low(shorter)
        size = next(iter(sizes)) if len(sizes) == 1 else (side, side)
        if side > (_LARGEST_KEPT if len(sizes) == 1 else _SHRUNK):
            size = (size[0] * _SHRUNK // side, size[1] * _SHRUNK // side)
    if min(size) < 1:
        raise Refused(f"the image size must be at least 1 x 1, not {size[0]} x {size[1]}.")
    if sizes != {size}:
        notes.append(
            f"The images have {counted(len(sizes), 'size')}. Each is scaled and centre-cropped to {size[0]} high and "
            f"{size[1]} wide. Pass --image-size for another size."
        )
    return *size, 3 if any(colour for _, _, colour in measures) else 1


def _instances(images: list[File], schema: Schema, notes: list[str], *, labelled: bool) -> Instances:
    size = len(images) * prod(schema.shape) * np.dtype(schema.dtype).itemsize
    limits.at_most(size, limits.UNPACKED_BYTES, "bytes of pixels at this image size")
    classes = Vocabulary(schema.classes)
    strangers = [file for file in images if classes.find(file.label) is None]
    if labelled and strangers:
        raise Refused(f"{quoted(strangers[0].path)} is not in a folder named after a class: {listed(schema.classes)}.")
    labels = unlabelled(len(images))
    if len(strangers) < len(images):
        labels = class_numbers(cells_of([file.label for file in images]), schema, notes, required=labelled)
    x = np.empty((len(images), *schema.shape), schema.dtype)
    for place, file in enumerate(images):
        with within(str(file.path)):
            x[place] = pictures.pixels(file.read(), schema)
    ids = pa.chunked_array([[str(file.path) for file in images]], pa.string())
    return replace(Instances.from_array(schema, x, labels), ids=ids)
