"""Schedules and reports, as the API takes and returns them."""

from dataclasses import dataclass
from datetime import date, datetime
from uuid import UUID


@dataclass(frozen=True)
class NewSchedule:
    name: str
    cron: str
    """Five fields, or a shorthand such as "@monthly"."""
    time_zone: str = "UTC"
    recipients: tuple[str, ...] = ()


@dataclass(frozen=True)
class ScheduleChange:
    """What is left out stays as it is."""

    name: str | None = None
    cron: str | None = None
    time_zone: str | None = None
    recipients: tuple[str, ...] | None = None
    paused: bool | None = None


@dataclass(frozen=True)
class ScheduleSummary:
    schedule: UUID
    name: str
    cron: str
    description: str
    time_zone: str
    recipients: tuple[str, ...]
    paused: bool
    next: datetime | None
    """When the period of its next report ends."""
    error: str | None
    mail_configured: bool


@dataclass(frozen=True)
class NewReport:
    """Whole days, both included. By default, the last thirty."""

    first: date | None = None
    last: date | None = None
    time_zone: str = "UTC"


@dataclass(frozen=True)
class DeliverySummary:
    recipient: str
    state: str
    """sent, waiting, retrying, failed, or unsent where there was no mail server to try."""
    attempts: int
    sent: datetime | None
    next_attempt: datetime | None
    error: str | None


@dataclass(frozen=True)
class ReportSummary:
    report: UUID
    schedule: UUID | None
    start: datetime
    end: datetime
    time_zone: str
    created: datetime
    decisions: int
    summary: tuple[str, ...]
    attention: tuple[str, ...]
    pdf: str
    """Its SHA-256, which the ledger holds."""
    deliveries: tuple[DeliverySummary, ...]
