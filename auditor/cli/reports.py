"""Commands on reports and their schedules."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import click
from django.conf import settings

from auditor import report_summaries
from auditor.cli.base import NEW_FILE, Output, command, subgroup, wait
from casebase import names
from casebase.access import OPERATOR
from casebase.models import Project, Report, Schedule
from casebase.reports import mail, periods, records, schedules
from casebase.reports.words import moment, title_of
from casetrace.errors import Refused

schedule_group = subgroup("schedule", "Have reports made and mailed at set times.")

_DAY = click.DateTime(["%Y-%m-%d"])
_CRON_HELP = 'Five fields, such as "0 6 1 * *", or one of ' + ", ".join(periods.SHORTHANDS) + "."
_RECIPIENT_HELP = "Repeat it for each recipient."


@command()
@click.option("--out", type=NEW_FILE, help="Write it to this .pdf, .html or .json file.")
@click.option("--from", "first", type=_DAY, metavar="DAY", help="The first day, as 2027-01-31.  [default: 30 days]")
@click.option("--to", "last", type=_DAY, metavar="DAY", help="The last day, which is included.  [default: today]")
@click.option("--time-zone", default=settings.TIME_ZONE, show_default=True)
@click.option("--id", "stored", metavar="REPORT", help="Take this stored report instead of making one.")
def report(
    project: Project,
    out: Path | None,
    first: datetime | None,
    last: datetime | None,
    time_zone: str,
    stored: str | None,
) -> Output:
    """Make an accountability report, and record it in the ledger."""
    suffix = out.suffix.lower().lstrip(".") if out else None
    if out and suffix not in report_summaries.FORMATS:
        raise Refused(f"{out.name} has to end in .pdf, .html or .json.")
    if out and not out.parent.is_dir():
        raise Refused(f"There is no folder {out.parent}.")
    if stored and (first or last):
        raise Refused("A stored report has its own period. Leave out --from and --to, or --id.")
    if stored:
        made = names.by_id(records.of_project(project), stored)
    else:
        period = periods.of_days(first.date() if first else None, last.date() if last else None, time_zone)
        made = records.result_of(wait(records.start_report(project, period, by=OPERATOR)))
    if out and suffix:
        out.write_bytes(report_summaries.FORMATS[suffix](made))
    return _described(made)


@command()
def reports(project: Project) -> Iterator[Output]:
    """List the stored reports, newest first, with the state of their mail."""
    for made in records.of_project(project).iterator(100):
        line = f"{made.id}  {title_of(made.content.period)}"
        yield Output(report_summaries.of_report(made), "\n".join([line, *_deliveries(made)]))


def _described(made: Report) -> Output:
    summary = made.content.summary
    lines = [f"Report {made.id}: {title_of(made.content.period)}", *(f"  {point}" for point in summary.points)]
    lines += [f"  Needs attention: {point}" for point in summary.attention]
    return Output(report_summaries.of_report(made), "\n".join([*lines, *_deliveries(made)]))


def _deliveries(made: Report) -> list[str]:
    return [f"  Mail to {one.recipient}: {one.state}. {one.error}".rstrip() for one in made.deliveries.all()]


def _find(project: Project, name: str) -> Schedule:
    return names.by_name(schedules.of_project(project), name)


def _scheduled(schedule: Schedule) -> Output:
    found = report_summaries.of_schedule(schedule)
    due = f"The next report is due on {moment(found.next, found.time_zone)}." if found.next else "It is paused."
    lines = [f"{found.name}: {found.description} ({found.time_zone}). {due}", found.error]
    if found.recipients:
        lines += [f"To {', '.join(found.recipients)}", "" if found.mail_configured else mail.NO_SERVER]
    return Output(found, "\n  ".join(filter(None, lines)))


@command(schedule_group, creates=True)
@click.argument("name")
@click.option("--cron", required=True, help=_CRON_HELP)
@click.option("--time-zone", default=settings.TIME_ZONE, show_default=True)
@click.option("--recipient", "recipients", multiple=True, metavar="ADDRESS", help=_RECIPIENT_HELP)
def add(project: Project, name: str, cron: str, time_zone: str, recipients: tuple[str, ...]) -> Output:
    """Add a schedule. Its first report covers the period that is under way."""
    return _scheduled(schedules.add_schedule(project, name, cron, time_zone, recipients, by=OPERATOR))


@command(schedule_group, "list")
def list_schedules(project: Project) -> Iterator[Output]:
    """List the schedules."""
    yield from map(_scheduled, schedules.of_project(project))


@command(schedule_group)
@click.argument("name")
@click.option("--name", "new_name", help="A new name.")
@click.option("--cron", help=_CRON_HELP)
@click.option("--time-zone")
@click.option("--recipient", "recipients", multiple=True, metavar="ADDRESS", help=f"{_RECIPIENT_HELP} Replaces all.")
@click.option("--no-recipients", is_flag=True, help="Mail it to nobody.")
@click.option("--pause/--resume", "paused", default=None)
def edit(
    project: Project,
    name: str,
    new_name: str | None,
    cron: str | None,
    time_zone: str | None,
    recipients: tuple[str, ...],
    no_recipients: bool,
    paused: bool | None,
) -> Output:
    """Change, pause or resume a schedule. Its next report starts where its last one ended."""
    if recipients and no_recipients:
        raise Refused("Give --recipient or --no-recipients, not both.")
    changed = schedules.edit_schedule(
        _find(project, name),
        by=OPERATOR,
        name=new_name,
        cron=cron,
        time_zone=time_zone,
        recipients=recipients if recipients or no_recipients else None,
        paused=paused,
    )
    return _scheduled(changed)


@command(schedule_group)
@click.argument("name")
def remove(project: Project, name: str) -> Output:
    """Remove a schedule. Its reports stay."""
    schedules.remove_schedule(_find(project, name), by=OPERATOR)
    return Output({"name": name}, f"{name} is removed.")


@command(schedule_group, "run")
def run_due() -> Iterator[Output]:
    """Make and mail all that is due, in every project, as the scheduler does."""
    made = []
    while queued := records.order_due():
        made += [records.result_of(wait(job)) for job in queued]
    while mail.send_due():
        pass
    yield from map(_described, made)


@command(schedule_group)
@click.argument("report")
def resend(project: Project, report: str) -> Output:
    """Try a report's unsent mail again now."""
    stored = names.by_id(project.report_set.all(), report)
    mail.send_again(stored, by=OPERATOR)
    while mail.send_due():
        pass
    return _described(stored)
