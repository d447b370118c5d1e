"""Opens a text file, gzipped or not, as blocks of whole lines that end in a line feed."""

import codecs
import gzip
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, cast

import chardet

from casetrace.data import limits
from casetrace.data.wording import quoted
from casetrace.errors import Refused

_BLOCK = 2**20
_WORD = re.compile(rb'[^\0- ,;"]+')
_ENCODINGS = ("utf-8", "cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp932", "cp949", "gb18030")
_HEAD_START = 0.02
"""For the commonest code page, since a few signs such as £ fit them all about equally."""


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
        if b"\0" in sample[:4] or sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return chardet.detect(sample)["encoding"] or "utf-8"
        # Only the words with more than ASCII tell encodings apart, and the first may come late.
        while sample.isascii() and file.tell() <= limits.UNPACKED_BYTES and (block := file.read(_BLOCK)):
            sample = block
        words = [word for word in dict.fromkeys(_WORD.findall(sample + file.readline(_BLOCK))) if not word.isascii()]
    guesses = chardet.detect_all(b" ".join(words), ignore_threshold=True, include_encodings=_ENCODINGS)
    scores = {codecs.lookup(guess["encoding"] or "utf-8").name: guess["confidence"] for guess in guesses}
    encoding = max(scores, key=lambda name: scores[name] + _HEAD_START * (name == "cp1252"))
    if not encoding.startswith("utf"):
        example = quoted(words[0].decode(encoding, "replace"))
        notes.append(f"The text is read as {encoding}. If {example} looks wrong, import with --encoding.")
    return encoding


def _open(path: Path, mode: str, encoding: str | None = None) -> IO[Any]:
    with path.open("rb") as file:
        packed = file.read(2) == b"\x1f\x8b"
    return cast(IO[Any], gzip.open(path, mode, encoding=encoding)) if packed else path.open(mode, encoding=encoding)
