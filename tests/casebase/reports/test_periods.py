from datetime import UTC, date, datetime, timedelta
from itertools import islice, pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from casebase.reports import periods, words
from casebase.reports.content import Period
from casetrace.errors import Refused

at = datetime.fromisoformat


def times(cron, zone, start, count):
    return [f"{one:%d %H:%M}" for one in islice(periods.times_after(cron, zone, at(start)), count)]


def test_a_time_that_the_clocks_skip_comes_once_just_after_the_change():
    assert times("30 1 * * *", "Europe/London", "2031-03-29T00:00Z", 3) == ["29 01:30", "30 01:00", "31 00:30"]


def test_a_time_that_the_clocks_repeat_comes_once():
    assert times("30 1 * * *", "Europe/London", "2031-10-25T00:00Z", 3) == ["25 00:30", "26 00:30", "27 01:30"]
    assert times("30 1 * * *", "Europe/London", "2031-10-26T01:10Z", 1) == ["27 01:30"]


def test_an_hourly_schedule_has_25_periods_on_the_long_day():
    assert times("0 * * * *", "Europe/London", "2031-10-25T23:00Z", 25)[-1] == "27 00:00"


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    cron=st.sampled_from(["0 * * * *", "*/20 * * * *", "0 0 * * *", "30 1,2,3 * * *", "0,30 2 * * *", "0 */6 * * *"]),
    change=st.sampled_from(
        [
            ("Europe/London", "2031-03-30T01:00Z"),
            ("Europe/London", "2031-10-26T01:00Z"),
            ("America/New_York", "2031-03-09T07:00Z"),
            ("America/Havana", "2031-03-09T05:00Z"),
            ("America/Havana", "2031-11-02T05:00Z"),
            ("Australia/Lord_Howe", "2031-04-05T15:00Z"),
            ("Australia/Lord_Howe", "2031-10-04T15:30Z"),
        ]
    ),
    minutes=st.integers(-200, 200),
)
def test_a_restart_at_any_moment_near_a_clock_change_finds_the_same_times(cron, change, minutes):
    zone, moment = change[0], at(change[1]) + timedelta(minutes=minutes)
    unbroken = list(islice(periods.times_after(cron, zone, moment), 8))
    assert all(a < b for a, b in pairwise([periods.time_before(cron, zone, moment), moment, *unbroken]))
    assert [next(periods.times_after(cron, zone, one)) for one in unbroken[:-1]] == unbroken[1:]


@pytest.mark.parametrize(
    "cron",
    [
        "",
        "daily",
        "* * * * * *",
        "61 * * * *",
        "0 0 30 2 *",
        "*/0 * * * *",
        "² * * * *",
        "0 0 */31 2 1#5",
        "0\0 * * * *",
    ],
)
def test_a_bad_cron_expression_is_refused_with_an_example(cron):
    with pytest.raises(Refused, match=r"0 6 1 \* \*"):
        periods.checked_cron(cron)


@pytest.mark.parametrize("zone", ["", "Mars/Olympus", "Europe", "localtime", "../UTC"])
def test_an_unknown_time_zone_is_refused(zone):
    with pytest.raises(Refused, match="not a time zone"):
        periods.check_time_zone(zone)


def test_days_are_local_and_whole_and_compared_with_as_many_before(clock):
    period = periods.of_days(date(2031, 3, 8), date(2031, 3, 9), "America/New_York")
    assert period == Period(
        at("2031-03-06T05:00Z"), at("2031-03-08T05:00Z"), at("2031-03-10T04:00Z"), "America/New_York"
    )
    assert words.title_of(period) == "8 March 2031 to 9 March 2031 (America/New_York)"


def test_a_period_never_reaches_into_the_future(clock):
    assert periods.of_days(None, date.max, "UTC").end <= clock.now(UTC)
    for first, last in [(date(2031, 3, 11), None), (date(2031, 3, 5), date(2031, 3, 4)), (date.min, None)]:
        with pytest.raises(Refused, match="cannot start"):
            periods.of_days(first, last, "UTC")


@pytest.mark.parametrize("length", [timedelta(minutes=1), *(timedelta(days=days) for days in (1, 31, 92, 366, 9000))])
def test_a_chart_has_few_intervals_whatever_the_periods(length):
    start = at("2031-01-01T00:00Z")
    _, starts, before = periods.intervals(Period(start - timedelta(days=900), start, start + length, "Asia/Kathmandu"))
    assert starts[0] == start
    assert len(before) - 1 <= len(starts) <= 45
