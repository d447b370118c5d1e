"""What has happened to some records, from the ledger."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from casebase.models import Entry

_LATEST = 30
_WORDS = {
    "decision.outcome": "Outcome recorded",
    "remedy.launched": "Retraining started",
    "remedy.planned": "Plan set",
}
_IMPLIED = ("decision.flagged",)


@dataclass(frozen=True)
class Event:
    what: str
    who: str
    at: datetime


def history_of(subjects: Sequence[UUID]) -> list[Event]:
    """Oldest first."""
    entries = Entry.objects.filter(subject__in=subjects).exclude(action__in=_IMPLIED).order_by("-id")[:_LATEST]
    return [Event(_in_words(entry), entry.actor.replace("(operator)", "the operator"), entry.at) for entry in entries][
        ::-1
    ]


def _in_words(entry: Entry) -> str:
    if entry.action == "flag.assigned":
        return f"Assigned to {entry.detail['assignee'] or 'nobody'}"
    return _WORDS.get(entry.action) or entry.action.replace(".", " ").replace("-", " ").capitalize()
