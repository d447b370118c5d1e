"""Schedules. Each period starts where the last report ended, so none is skipped or covered twice."""

from collections.abc import Sequence
from datetime import timedelta

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from casebase import ledger, names
from casebase.access import Actor, Conflict, Right, require
from casebase.models import Delivery, Project, Schedule
from casebase.reports import periods
from casebase.reports.content import Period
from casetrace.errors import Refused

MAX_RECIPIENTS = 50


def of_project(project: Project) -> QuerySet[Schedule]:
    return project.schedule_set.filter(removed=False).order_by("id")


@transaction.atomic
def add_schedule(
    project: Project, name: str, cron: str, time_zone: str, recipients: Sequence[str], *, by: Actor
) -> Schedule:
    """Its first report covers the whole of the period that is under way."""
    require(by, Right.MANAGE, project)
    names.lock(project)
    _require_free(project, name)
    periods.check_time_zone(time_zone)
    cron, now = periods.checked_cron(cron), timezone.now()
    schedule = Schedule(
        project=project,
        name=name,
        cron=cron,
        time_zone=time_zone,
        recipients=_addresses(recipients),
        since=periods.time_before(cron, time_zone, now + timedelta(microseconds=1)),
        retimed=now,
    )
    detail: ledger.Detail = {"cron": cron, "time_zone": time_zone, "recipients": len(schedule.recipients)}
    return ledger.record("schedule.added", schedule, by=by, detail=detail)


@transaction.atomic
def edit_schedule(
    schedule: Schedule,
    *,
    by: Actor,
    name: str | None = None,
    cron: str | None = None,
    time_zone: str | None = None,
    recipients: Sequence[str] | None = None,
    paused: bool | None = None,
) -> Schedule:
    """Change what is given. After new times or a pause, one report covers all the time since the last."""
    _take(schedule, by)
    if name not in (None, schedule.name):
        _require_free(schedule.project, str(name))
    if time_zone is not None:
        periods.check_time_zone(time_zone)
    given = {
        "name": name,
        "cron": None if cron is None else periods.checked_cron(cron),
        "time_zone": time_zone,
        "recipients": None if recipients is None else _addresses(recipients),
        "paused": paused,
    }
    changes = {field: value for field, value in given.items() if value not in (None, getattr(schedule, field))}
    if not changes:
        return schedule
    detail = {field: len(value) if isinstance(value, list) else value for field, value in changes.items()}
    retimed = timezone.now() if changes.keys() & {"cron", "time_zone", "paused"} else schedule.retimed
    return _change("schedule.edited", schedule, by, detail, retimed=retimed, **changes)


@transaction.atomic
def remove_schedule(schedule: Schedule, *, by: Actor) -> None:
    """Its reports stay."""
    _take(schedule, by)
    _change("schedule.removed", schedule, by, {}, removed=True, recipients=[])


def next_period(schedule: Schedule) -> Period:
    """The earliest that has no report."""
    cron, zone = schedule.cron, schedule.time_zone
    last = schedule.reports.order_by("start").values_list("start", "end").last()
    before, start = last or (periods.time_before(cron, zone, schedule.since), schedule.since)
    return Period(before, start, next(periods.times_after(cron, zone, max(start, schedule.retimed))), zone)


def _take(schedule: Schedule, by: Actor) -> None:
    require(by, Right.MANAGE, schedule.project)
    names.lock(schedule.project)
    schedule.refresh_from_db()
    if schedule.removed:
        raise Conflict("This schedule has been removed.")


def _change(action: str, schedule: Schedule, by: Actor, detail: ledger.Detail, **fields: object) -> Schedule:
    """Somebody who is taken off the list gets no more mail, and their address is not kept."""
    changed = ledger.change(action, schedule, by=by, detail=detail, **fields)
    Delivery.objects.filter(report__schedule=schedule).exclude(recipient__in=changed.recipients).delete()
    return changed


def _require_free(project: Project, name: str) -> None:
    names.check_name(name)
    if of_project(project).filter(name=name).exists():
        raise Conflict(f'The name "{name}" is already taken by a schedule. Choose another.')


def _addresses(recipients: Sequence[str]) -> list[str]:
    distinct = list({address.strip().lower(): address.strip() for address in recipients}.values())
    if len(distinct) > MAX_RECIPIENTS:
        raise Refused(f"A schedule has at most {MAX_RECIPIENTS} recipients. Use a mailing list for more.")
    for address in distinct:
        try:
            validate_email(address)
            if not address.isprintable():
                raise ValidationError("It has a control character.")
        except ValidationError:
            raise Refused(f"{address[:100]!r} is not a mail address such as audit@example.org.") from None
    return distinct
