"""Writing a record and its ledger entry, in one transaction."""

from collections.abc import Sequence
from typing import TypeVar

from django.db import transaction
from django.utils import timezone

from casebase.access import Actor, actor_name
from casebase.bulk import insert
from casebase.models import Entry, Evidence, Project
from casetrace.errors import Refused

R = TypeVar("R", bound=Project | Evidence)
Detail = dict[str, str | int | bool]


def record(action: str, new: R, *, by: Actor, detail: Detail | None = None) -> R:
    """Save a new record, by this author."""
    record_all(action, [new], by=by, detail=detail)
    return new


@transaction.atomic(savepoint=False)
def record_all(action: str, records: Sequence[Project | Evidence], *, by: Actor, detail: Detail | None = None) -> None:
    for new in records:
        new.author_id = by.pk if by else None
    insert(records)
    _append(action, records, by, detail)


@transaction.atomic
def change(action: str, stored: R, *, by: Actor, detail: Detail | None = None, **fields: object) -> R:
    """Set some of a record's changing fields, and return it as it now stands."""
    assert set(fields) <= set(stored.changing), f"{type(stored).__name__} is evidence: {set(fields)} cannot change"
    current: R = type(stored)._default_manager.select_for_update(no_key=True).get(pk=stored.pk)  # type: ignore[assignment]
    # A new entry would otherwise vouch for an edit made behind our back.
    if (
        current.digest()
        != Entry.objects.filter(subject=stored.pk).order_by("id").values_list("digest", flat=True).last()
    ):
        raise Refused(f"This {stored._meta.verbose_name} does not match the ledger. Run `casetrace verify`.")
    for name, value in fields.items():
        setattr(current, name, value)
        setattr(stored, name, value)
    current.save(update_fields=list(fields))
    _append(action, [current], by, detail)
    return current


def _append(action: str, records: Sequence[Project | Evidence], by: Actor, detail: Detail | None) -> None:
    at, actor = timezone.now(), actor_name(by)
    insert(
        [
            Entry(
                project_id=subject.pk if isinstance(subject, Project) else subject.project_id,
                at=at,
                actor=actor,
                action=action,
                kind=type(subject).__name__.lower(),
                subject=subject.pk,
                digest=subject.digest(),
                detail=detail,
            )
            for subject in records
        ]
    )
