"""Local storage in which a file is either absent or whole and on disk."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from django.core.files.storage import FileSystemStorage


class DurableStorage(FileSystemStorage):
    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        return name

    def _save(self, name: str, content: IO[bytes]) -> str:
        write_whole(Path(self.path(name)), content)
        return name


def write_whole(path: Path, content: IO[bytes]) -> None:
    with drafting(path) as file:
        shutil.copyfileobj(content, file, 1 << 20)


@contextmanager
def drafting(path: Path) -> Iterator[IO[bytes]]:
    """Write beside the path, sync, and rename. Only the owner can read the file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".draft-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
