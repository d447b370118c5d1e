"""Free text, kept apart from the evidence that commits to it, so that it can be erased."""

from casebase.models import Note, Project
from casetrace.errors import Refused

MAX_LENGTH = 10_000


def write(project: Project, text: str) -> Note:
    note = Note(project=project, text=text)
    note.seal()
    note.save(force_insert=True)
    return note


def write_remark(project: Project, text: str, what: str) -> Note:
    """Keep what a person typed as `what`, such as "A reason"."""
    if not text.strip() or len(text) > MAX_LENGTH or "\0" in text:
        raise Refused(f"{what} needs between 1 and {MAX_LENGTH:,} characters of text.")
    return write(project, text.strip())
