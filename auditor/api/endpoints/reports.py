"""Reports and their schedules."""

from dataclasses import asdict

from django.http import FileResponse

from auditor import report_summaries
from auditor.api.calls import Call
from auditor.api.routing import delete, get, patch, post
from casebase import names
from casebase.access import Right
from casebase.models import Job, Report, Schedule
from casebase.reports import mail, periods, records, schedules
from casebase.reports.content import Content
from casetrace.api.envelopes import Page
from casetrace.api.reports import NewReport, NewSchedule, ReportSummary, ScheduleChange, ScheduleSummary


@get("projects/{project}/reports/", Right.READ)
def list_reports(call: Call) -> Page[ReportSummary]:
    """List the reports, newest first."""
    return call.page(records.of_project(call.project), report_summaries.of_report)


@post("projects/{project}/reports/", Right.REVIEW)
def make_report(call: Call, body: NewReport) -> Job:
    """Make a report on whole days. It is mailed to nobody. The job's result names it."""
    return records.start_report(call.project, periods.of_days(body.first, body.last, body.time_zone), by=call.user)


@get("projects/{project}/reports/{report}/", Right.READ)
def get_report(call: Call, report: Report) -> ReportSummary:
    """Get a report's summary, and the state of its mail."""
    return report_summaries.of_report(report)


@get("projects/{project}/reports/{report}/report.json", Right.READ)
def get_report_content(call: Call, report: Report) -> Content:
    """Get all that a report holds."""
    return report.content


@get("projects/{project}/reports/{report}/report.pdf", Right.READ, produces="application/pdf")
def get_report_pdf(call: Call, report: Report) -> FileResponse:
    """Download the PDF whose digest the ledger holds."""
    return report_summaries.download(report, "pdf")


@post("projects/{project}/reports/{report}/resend/", Right.MANAGE)
def resend_report(call: Call, report: Report) -> ReportSummary:
    """Queue a report's unsent mail to be tried now."""
    mail.send_again(report, by=call.user)
    return report_summaries.of_report(report)


@get("projects/{project}/schedules/", Right.READ)
def list_schedules(call: Call) -> Page[ScheduleSummary]:
    """List the schedules."""
    return call.page(schedules.of_project(call.project), report_summaries.of_schedule)


@post("projects/{project}/schedules/", Right.MANAGE, status=201)
def add_schedule(call: Call, body: NewSchedule) -> ScheduleSummary:
    """Add a schedule. Its first report covers the period that is under way."""
    return report_summaries.of_schedule(schedules.add_schedule(call.project, **asdict(body), by=call.user))


@get("projects/{project}/schedules/{schedule}/", Right.READ)
def get_schedule(call: Call, schedule: str) -> ScheduleSummary:
    """Get a schedule."""
    return report_summaries.of_schedule(_find(call, schedule))


@patch("projects/{project}/schedules/{schedule}/", Right.MANAGE)
def edit_schedule(call: Call, schedule: str, body: ScheduleChange) -> ScheduleSummary:
    """Change, pause or resume a schedule. Its next report starts where its last one ended."""
    return report_summaries.of_schedule(schedules.edit_schedule(_find(call, schedule), **asdict(body), by=call.user))


@delete("projects/{project}/schedules/{schedule}/", Right.MANAGE)
def remove_schedule(call: Call, schedule: str) -> None:
    """Remove a schedule. Its reports stay."""
    schedules.remove_schedule(_find(call, schedule), by=call.user)


def _find(call: Call, schedule: str) -> Schedule:
    return names.by_id(schedules.of_project(call.project), schedule)
