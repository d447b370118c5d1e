"""Ordering reports, and recording them."""

import logging
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from casebase import jobs, ledger, names
from casebase.access import OPERATOR, Actor, Right, require
from casebase.models import Job, JobState, Project, Report, Schedule, plain
from casebase.reports import mail, schedules
from casebase.reports.content import Content, Period

GRACE = timedelta(seconds=30)
"""Time for a period's last decisions to be explained, and for machines' clocks to differ."""
RETRY = timedelta(minutes=15)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ReportOrder(jobs.Order):
    """Its result is {"report": id}."""

    kind = "report"
    period: Period
    schedule: UUID | None = None


def of_project(project: Project) -> QuerySet[Report]:
    return project.report_set.select_related("schedule").prefetch_related("deliveries").order_by("-id")


def start_report(project: Project, period: Period, *, by: Actor) -> Job:
    """Order a report that belongs to no schedule, and is mailed to nobody."""
    require(by, Right.REVIEW, project)
    return jobs.enqueue(project, ReportOrder(period), by=by)


def order_due() -> list[Job]:
    """Order each schedule's earliest missing report, if its period is over. Return the jobs that were queued."""
    queued = []
    for schedule in Schedule.objects.filter(paused=False, removed=False).select_related("project"):
        try:
            if _is_due(schedule) and (job := _order(schedule)):
                queued.append(job)
        except Exception:
            logger.exception("Schedule %s could not order its report, and will try again", schedule.id)
    return queued


def pending_job(schedule: Schedule) -> Job | None:
    """The job that is making its next report, or failed to."""
    return Job.objects.filter(makes=_makes(schedule, schedules.next_period(schedule))).first()


def _makes(schedule: Schedule, period: Period) -> str:
    return f"report {schedule.id} {period.start.timestamp():.0f}"


def _is_due(schedule: Schedule) -> bool:
    end = schedules.next_period(schedule).end
    return end + GRACE <= timezone.now() and not (schedule.paused or schedule.removed or _still_writing(end))


def _still_writing(end: datetime) -> bool:
    """Whether a transaction from before `end` may yet add to the period. On SQLite, writers take turns."""
    if connection.vendor != "postgresql":
        return False
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid() "
            "AND backend_type = 'client backend' AND backend_xid IS NOT NULL "
            "AND xact_start BETWEEN now() - interval '1 hour' AND %s",
            [end],
        )
        return cursor.fetchone() is not None


@transaction.atomic
def _order(schedule: Schedule) -> Job | None:
    names.lock(schedule.project)
    schedule.refresh_from_db()
    if not _is_due(schedule):
        return None
    period = schedules.next_period(schedule)
    job = Job.objects.filter(makes=_makes(schedule, period)).first()
    if job is None:
        return jobs.enqueue(
            schedule.project, ReportOrder(period, schedule.id), by=OPERATOR, makes=_makes(schedule, period)
        )
    if job.state in (JobState.FAILED, JobState.CANCELLED) and job.finished and job.finished + RETRY <= timezone.now():
        jobs.retry(job, by=OPERATOR)
        return job
    return None


@transaction.atomic
def add_report(project: Project, order: ReportOrder, content: Content, pdf: str, *, by: Actor) -> Report:
    """Record a report whose PDF is stored, and queue its mail. A period that has a report keeps it."""
    names.lock(project)
    start, end = order.period.start, order.period.end
    schedule = Schedule.objects.get(pk=order.schedule) if order.schedule else None
    if schedule and (earlier := schedule.reports.filter(start=start).first()):
        return earlier
    report = Report(
        id=content.id, project=project, schedule=schedule, start=start, end=end, content_json=plain(content), pdf=pdf
    )
    ledger.record("report.made", report, by=by, detail={"pdf": pdf})
    mail.queue(report, schedule.recipients if schedule else ())
    return report


def result_of(job: Job) -> Report:
    return Report.objects.get(pk=job.result["report"])
