"""Reports and schedules as the command line prints them and the API returns them, and a report as a file."""

from collections.abc import Callable
from io import BytesIO
from pathlib import Path

from django.http import FileResponse
from django.template.loader import render_to_string

from casebase.access import Missing
from casebase.models import Report, Schedule
from casebase.reports import documents, mail, periods, records, schedules
from casebase.reports.layout import lay_out
from casetrace.api.reports import DeliverySummary, ReportSummary, ScheduleSummary

_STYLES = Path(__file__).parent / "static" / "casetrace"


def of_schedule(schedule: Schedule) -> ScheduleSummary:
    job = records.pending_job(schedule)
    return ScheduleSummary(
        schedule=schedule.id,
        name=schedule.name,
        cron=schedule.cron,
        description=periods.in_words(schedule.cron),
        time_zone=schedule.time_zone,
        recipients=tuple(schedule.recipients),
        paused=schedule.paused,
        next=None if schedule.paused else schedules.next_period(schedule).end,
        error=f"Its next report failed, and will be tried again. {job.error}" if job and job.error else None,
        mail_configured=mail.configured(),
    )


def of_report(report: Report) -> ReportSummary:
    content = report.content
    return ReportSummary(
        report=report.id,
        schedule=report.schedule_id,
        start=report.start,
        end=report.end,
        time_zone=content.period.time_zone,
        created=report.created,
        decisions=content.findings.decisions.count,
        summary=content.summary.points,
        attention=content.summary.attention,
        pdf=report.pdf,
        deliveries=tuple(
            DeliverySummary(one.recipient, one.state, one.attempts, one.sent, one.due, one.error or None)
            for one in report.deliveries.all()
        ),
    )


def _as_html(report: Report) -> bytes:
    """A page that needs no other file."""
    styles = "".join(
        (_STYLES / f"{name}.css").read_text("utf-8") for name in ("layout", "components", "data", "reports")
    )
    return render_to_string("reports/file.html", {"layout": lay_out(report.content), "styles": styles}).encode()


FORMATS: dict[str, Callable[[Report], bytes]] = {"pdf": documents.as_pdf, "json": documents.as_json, "html": _as_html}


def download(report: Report, suffix: str) -> FileResponse:
    if suffix not in FORMATS:
        raise Missing(f"A report comes as {', '.join(FORMATS)}.")
    name = documents.file_name(report, suffix)
    return FileResponse(BytesIO(FORMATS[suffix](report)), as_attachment=True, filename=name)
