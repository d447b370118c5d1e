"""Where the ledger stands, and its entries for people to browse."""

from contextlib import suppress

from django.db.models import QuerySet, UUIDField, Value
from django.db.models.functions import Coalesce

from casebase.access import Actor, Right, require
from casebase.ledger.sequencer import Unsealable, seal, unsealed
from casebase.locks import snapshot
from casebase.models import Entry, Project, Seal, SigningKey
from casetrace.api.evidence import KeyChange, LedgerState


def state() -> LedgerState:
    with snapshot():
        latest, keys = Seal.objects.order_by("size").last(), list(SigningKey.objects.all())
        return LedgerState(
            size=latest.size if latest else 0,
            unsealed=unsealed().count(),
            checkpoint=latest.note if latest else None,
            signed=latest.checkpoint.at if latest else None,
            public_key=keys[-1].text if keys else None,
            key_changes=tuple(KeyChange(key.created, key.text, key.endorsement is None) for key in keys[1:]),
        )


def sealed_state() -> LedgerState:
    """Seal first, if this machine can. `unsealed` shows what is left."""
    with suppress(Unsealable):
        seal()
    return state()


def entries_of(project: Project, *, by: Actor) -> QuerySet[Entry]:
    """The project's entries and the changes of key, newest first."""
    require(by, Right.READ, project)
    # Given an OR, SQLite would gather and sort all of the project's entries for each page.
    owner = Coalesce("project", Value(project.pk, UUIDField()), output_field=UUIDField())
    return Entry.objects.alias(owner=owner).filter(owner=project.pk).order_by("-id")
