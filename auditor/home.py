"""The folder that holds the embedded database, the files and the keys."""

import os
import secrets
from pathlib import Path

from filelock import FileLock
from platformdirs import user_data_path


def prepare_home() -> Path:
    home = Path(os.environ.get("CASETRACE_HOME") or user_data_path("casetrace", appauthor=False)).expanduser().resolve()
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    for folder in ("database", "files", "keys", "tmp"):
        (home / folder).mkdir(mode=0o700, exist_ok=True)
    return home


def setup_lock(home: Path) -> FileLock:
    """Keeps two first commands from setting the same home up at once."""
    return FileLock(home / "setup.lock")


def secret_key(home: Path) -> str:
    path = home / "keys" / "secret"
    if not path.exists():
        with setup_lock(home):
            if not path.exists():
                draft = path.with_suffix(".draft")
                draft.touch(mode=0o600)
                draft.write_text(secrets.token_urlsafe(50))
                draft.replace(path)
    return path.read_text()
