"""Opens a text file, gzipped or not, as blocks of whole lines that end in a line feed."""

import codecs
import gzip
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import charset_normalizer

from casetrace.data import limits
from casetrace.data.wording import quoted
from casetrace.errors import Refused

_BLOCK = 2**20
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "cp1251", "cp932", "gb18030", "cp949", "cp1250"]
"""Where several fit equally well, the first is taken."""


def text_blocks(path: Path, encoding: str | None, notes: list[str]) -> Iterator[str]:
    encoding = encoding or _detect(path, notes)
    size = 0
    try:
        with _open(path, "rt", encoding=encoding) as file:
            while block := file.read(_BLOCK):
                rest = file.readline(limits.LINE_BYTES + 1)
                limits.at_most(len(rest), limits.LINE_BYTES, "or more characters on one line")
                block = (block if size else block.removeprefix("\ufeff")) + rest
                limits.at_most(size := size + len(block), limits.UNPACKED_BYTES, "or more bytes unpacked")
                yield block if block.endswith("\n") else block + "\n"
    except LookupError:
        raise Refused(f"there is no text encoding named {quoted(encoding)}.") from None
    except UnicodeError:
        raise Refused(f"it is not all in {encoding}. Save it as UTF-8, or import with --encoding.") from None


def _detect(path: Path, notes: list[str]) -> str:
    with _open(path, "rb") as file:
        sample = file.read(_BLOCK)
        if b"\0" not in sample:
            # Only the lines with more than ASCII tell encodings apart, and the first may come late.
            while sample.isascii() and file.tell() <= limits.UNPACKED_BYTES and (block := file.read(_BLOCK)):
                sample = block
            lines = (sample + file.readline(_BLOCK)).splitlines()
            sample = b"\n".join(line for line in lines if not line.isascii())
    matches = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    fits = [(match.chaos, name) for match in matches for name in match.could_be_from_charset if name in _ENCODINGS]
    if not fits:
        raise Refused("it is not a table, an npz or images, or its text is in an encoding that --encoding must name.")
    if any(name == "utf_8" for _, name in fits) and 8 * sample.count(0) <= len(sample):
        return "utf-8"
    encoding = codecs.lookup(min(fits, key=lambda fit: (fit[0], _ENCODINGS.index(fit[1])))[1]).name
    if not encoding.startswith("utf"):
        example = next(word for word in sample.decode(encoding, "replace").split() if not word.isascii())
        notes.append(f"The text is read as {encoding}. If {quoted(example)} looks wrong, import with --encoding.")
    return encoding


def _open(path: Path, mode: str, encoding: str | None = None) -> "IO[Any] | gzip.GzipFile":
    with path.open("rb") as file:
        packed = file.read(2) == b"\x1f\x8b"
    return gzip.open(path, mode, encoding=encoding) if packed else path.open(mode, encoding=encoding)
