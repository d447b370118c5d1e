"""The ledger's entries."""

from django.db import models

from casebase.models.base import Document
from casebase.models.projects import Project


class Entry(models.Model):
    """Who did what to which record and when, with the record's digest afterwards. Never a user's values."""

    position = models.PositiveBigIntegerField(null=True, unique=True)
    """Given by the sequencer once the entry is committed. Ids have gaps, and positions have none."""
    project = models.ForeignKey(Project, models.PROTECT, related_name="entries")
    at = models.DateTimeField()
    actor = models.CharField(max_length=150)
    action = models.CharField(max_length=48)
    kind = models.CharField(max_length=32)
    """The record's model."""
    subject = models.UUIDField(db_index=True)
    digest = models.CharField(max_length=64)
    detail = Document(null=True)
