"""Cron expressions, time zones, and the periods that they mark out. Moments go in and come out in UTC."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from itertools import takewhile
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from django.utils import timezone

from casebase.reports.content import Period
from casetrace.errors import Refused

SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 1",
    "@monthly": "0 0 1 * *",
    "@quarterly": "0 0 1 1,4,7,10 *",
    "@yearly": "0 0 1 1 *",
}
DEFAULT_DAYS = 30
_CRON_LENGTH = 200
_EARLIEST = date(2000, 1, 1)
_UNITS = (
    ("minute", "* * * * *", timedelta(minutes=90)),
    ("hour", SHORTHANDS["@hourly"], timedelta(days=3)),
    ("day", SHORTHANDS["@daily"], timedelta(days=62)),
    ("week", SHORTHANDS["@weekly"], timedelta(days=300)),
    ("month", SHORTHANDS["@monthly"], timedelta(days=2000)),
    ("year", SHORTHANDS["@yearly"], timedelta.max),
)
"""Each with the longest period that a chart shows in it."""


@cache
def time_zones() -> list[str]:
    """Without "localtime", which differs from one machine to the next."""
    return sorted(available_timezones() - {"localtime", "Factory"})


def check_time_zone(name: str) -> None:
    if name not in time_zones():
        raise Refused(f"{name[:100]!r} is not a time zone. Give a name such as Europe/Dublin or UTC.")


def checked_cron(expression: str) -> str:
    """Return it in its five fields."""
    cron = SHORTHANDS.get(expression.strip().lower(), " ".join(expression.split()))
    try:
        if len(cron) > _CRON_LENGTH or len(cron.split()) != 5 or not cron.isascii():
            raise CronSimError("it needs five fields: minute, hour, day of the month, month and day of the week")
        if next(CronSim(cron, timezone.now()), None) is None:
            raise CronSimError("it never comes round")
    except CronSimError as error:
        raise Refused(
            f"{expression[:_CRON_LENGTH]!r} is not a cron expression: {str(error).lower()}. "
            'For 06:00 on the first of each month, write "0 6 1 * *".'
        ) from None
    return cron


def in_words(cron: str) -> str:
    return CronSim(cron, timezone.now()).explain()


def times_after(cron: str, time_zone: str, moment: datetime) -> Iterator[datetime]:
    """Each is later than the last. Around a change of the clocks, cronsim can repeat a time or step back."""
    for local in CronSim(cron, moment.astimezone(ZoneInfo(time_zone))):
        if (later := local.astimezone(UTC)) > moment:
            yield (moment := later)


def time_before(cron: str, time_zone: str, moment: datetime) -> datetime:
    earlier = CronSim(cron, moment.astimezone(ZoneInfo(time_zone)), reverse=True)
    return next(found for local in earlier if (found := local.astimezone(UTC)) < moment)


def recent_days(time_zone: str) -> tuple[date, date]:
    """The first and the last of the days that a report covers by default."""
    today = timezone.localdate(timezone=ZoneInfo(time_zone))
    return today - timedelta(days=DEFAULT_DAYS - 1), today


def of_days(first: date | None, last: date | None, time_zone: str) -> Period:
    """Whole local days, cut off at the present. By default, the last thirty."""
    check_time_zone(time_zone)
    now, zone = timezone.now(), ZoneInfo(time_zone)
    today = now.astimezone(zone).date()
    if min(first or today, last or today) < _EARLIEST:
        raise Refused(f"A report cannot start before {_EARLIEST}.")
    last = min(last or today, today)
    first = first or last - timedelta(days=DEFAULT_DAYS - 1)
    if first > last:
        raise Refused(f"The period cannot start on {first}, which is after {'today' if first > today else last}.")
    after = last + timedelta(days=1)
    before, start, end = (
        datetime.combine(day, time(), zone).astimezone(UTC) for day in (first - (after - first), first, after)
    )
    return Period(before, start, min(end, now), time_zone)


def intervals(period: Period) -> tuple[str, list[datetime], list[datetime]]:
    """Choose a chart's unit of time, and return it with the intervals' starts in the period and in the one before."""
    unit, cron = next((unit, cron) for unit, cron, longest in _UNITS if period.end - period.start <= longest)
    starts = [period.start, *takewhile(period.end.__gt__, times_after(cron, period.time_zone, period.start))]
    earlier = takewhile(period.start.__gt__, times_after(cron, period.time_zone, period.before))
    # The period before may be far longer. One more start closes the last interval that is compared.
    return unit, starts, [period.before, *(start for _, start in zip(starts, earlier, strict=False))]
