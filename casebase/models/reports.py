"""Schedules, the reports that they make, and the mail that carries those."""

from functools import cached_property

import msgspec
from django.db import models

from casebase.models.base import Document, Evidence, FileDigest, new_id
from casebase.models.projects import NAME_LENGTH
from casebase.reports.content import Content


class Schedule(Evidence):
    changing = ("name", "cron", "time_zone", "recipients", "paused", "removed", "retimed")

    name = models.CharField(max_length=NAME_LENGTH)
    cron = models.TextField()
    time_zone = models.TextField()
    recipients = Document()
    paused = models.BooleanField(default=False)
    removed = models.BooleanField(default=False)
    since = models.DateTimeField()
    """The start of its first period. Each later one starts where the last report ended."""
    retimed = models.DateTimeField()
    """When its times were last set, or it was resumed. No period ends before this."""

    class Meta:
        constraints = (
            models.UniqueConstraint(
                fields=("project", "name"), condition=models.Q(removed=False), name="one_schedule_per_name"
            ),
        )


class Report(Evidence):
    schedule = models.ForeignKey(Schedule, models.PROTECT, null=True, related_name="reports", db_index=False)
    """None for one that somebody asked for."""
    start = models.DateTimeField()
    end = models.DateTimeField()
    content_json = Document()
    pdf = FileDigest()

    class Meta:
        constraints = (models.UniqueConstraint(fields=("schedule", "start"), name="one_report_per_period"),)

    @cached_property
    def content(self) -> Content:
        return msgspec.convert(self.content_json, Content)


class Delivery(models.Model):
    """One report's mail to one recipient. Not evidence, since it holds an address."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    report = models.ForeignKey(Report, models.PROTECT, related_name="deliveries")
    recipient = models.TextField()
    attempts = models.PositiveIntegerField(default=0)
    due = models.DateTimeField(null=True, db_index=True)
    """When it is next tried. None once it is sent or given up."""
    sent = models.DateTimeField(null=True)
    error = models.TextField(blank=True)

    class Meta:
        ordering = ("id",)
        constraints = (models.UniqueConstraint(fields=("report", "recipient"), name="one_delivery_each"),)

    @property
    def state(self) -> str:
        """sent, waiting, retrying, failed, or unsent where there was no mail server to try."""
        if self.sent:
            return "sent"
        if self.due:
            return "retrying" if self.error else "waiting"
        return "failed" if self.attempts else "unsent"
