"""Uploads that come in parts, and carry on where they stopped."""

import hashlib
import re
import shutil
from pathlib import Path

from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.utils import timezone

from casebase import files, uploads
from casebase.access import Actor, Conflict, Right, require
from casebase.models import Project, Upload
from casetrace.errors import Refused

MAX_PART = 64 * 2**20


def begin(project: Project, name: str, size: int, sha256: str, *, by: Actor) -> Upload:
    """Start an upload, or return the one that this person has already started for the same file."""
    require(by, Right.BUILD, project)
    if not 0 < size <= settings.CASETRACE_MAX_UPLOAD:
        raise Refused(f"{name} has {size:,} bytes, and an upload has 1 to {settings.CASETRACE_MAX_UPLOAD:,}.")
    if not re.fullmatch(r"[0-9a-f]{64}", sha256):
        raise Refused("sha256 must be the whole file's digest, as 64 lower-case hexadecimal digits.")
    described = {"author": by, "name": name, "size": size, "sha256": sha256}
    earlier = project.uploads.filter(**described)
    earlier.update(created=timezone.now())
    return earlier.order_by("id").first() or project.uploads.create(**described)


def append(upload: Upload, offset: int, part: bytes, *, by: Actor) -> Upload:
    """Take the next part. The last one makes the file whole, once its digest has been checked."""
    require(by, Right.BUILD, upload.project)
    if upload.size is None or offset != upload.received:
        raise Conflict(f"{upload.name} does not go on at byte {offset:,}. Begin it again to learn where it does.")
    if not 0 < len(part) <= (most := min(MAX_PART, upload.size - offset)):
        raise Refused(f"This part of {upload.name} can have 1 to {most:,} bytes.")
    default_storage.save(f"{_prefix(upload)}{offset:020}", ContentFile(part))
    if (received := offset + len(part)) == upload.size:
        files.save(uploads.name_of(upload), lambda path: _join(upload, path))
    Upload.objects.filter(pk=upload.pk, received=offset).update(received=received)
    if received == upload.size:
        _drop_parts(upload)
    upload.refresh_from_db()
    return upload


def _join(upload: Upload, path: Path) -> None:
    with path.open("w+b") as whole:
        for name in _parts(upload):
            with default_storage.open(name) as part:
                shutil.copyfileobj(part, whole)
        whole.seek(0)
        if hashlib.file_digest(whole, "sha256").hexdigest() == upload.sha256:
            return
    _drop_parts(upload)
    Upload.objects.filter(pk=upload.pk, received=upload.received).update(received=0)
    raise Refused(f"The parts of {upload.name} do not have the digest that was announced. Send it from the start.")


def _drop_parts(upload: Upload) -> None:
    for name in _parts(upload):
        files.delete(name)


def _parts(upload: Upload) -> list[str]:
    return [name for name in files.listing(uploads.folder_of(upload)) if name.startswith(_prefix(upload))]


def _prefix(upload: Upload) -> str:
    return f"{uploads.folder_of(upload)}/part-"
