import random
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from threading import Barrier, Event

import pytest
from django.db import IntegrityError, connection, transaction

from casebase import jobs, ledger, projects, typeset, verification
from casebase.access import Conflict, Forbidden, Missing
from casebase.leases import Lease
from casebase.models import Entry, Job, Report
from casebase.reports import records, schedules
from casetrace.errors import Refused
from tests.conftest import finish
from workers.execution import execute
from workers.scheduler import CHORES


@pytest.fixture
def daily(clock, project):
    return schedules.add_schedule(project, "Daily", "@daily", "Europe/London", [], by=None)


def spans(schedule):
    return [f"{one.start:%d %H}-{one.end:%d %H}" for one in schedule.reports.order_by("start")]


def test_the_scheduler_orders_reports():
    assert records.order_due in CHORES


def test_the_first_report_comes_once_the_period_under_way_is_over(daily, clock, catch_up):
    clock.set("2031-03-10T23:59Z")
    assert not catch_up()
    clock.set("2031-03-11T00:01Z")
    (report,) = catch_up()
    assert spans(daily) == ["10 00-11 00"]
    assert report.content.period.before == datetime(2031, 3, 9, tzinfo=UTC)
    assert Entry.objects.get(subject=report.id).detail == {"pdf": report.pdf}
    assert not catch_up()


def test_downtime_over_a_change_of_the_clocks_leaves_a_report_for_each_day(clock, project, catch_up):
    clock.set("2031-03-29T12:00Z")
    schedule = schedules.add_schedule(project, "Daily", "@daily", "Europe/London", [], by=None)
    clock.set("2031-04-01T12:00Z")
    catch_up()
    assert spans(schedule) == ["29 00-30 00", "30 00-30 23", "30 23-31 23"]


def test_a_clock_that_is_set_back_repeats_no_report(daily, clock, catch_up):
    for moment in ("2031-03-11T01:00Z", "2031-03-10T20:00Z", "2031-03-11T01:00Z"):
        clock.set(moment)
        catch_up()
    assert spans(daily) == ["10 00-11 00"]


def test_after_new_times_or_a_pause_one_report_covers_all_since_the_last(daily, clock, catch_up):
    clock.set("2031-03-11T09:30Z")
    catch_up()
    schedules.edit_schedule(daily, cron="@hourly", by=None)
    clock.set("2031-03-11T10:30Z")
    catch_up()
    schedules.edit_schedule(daily, paused=True, by=None)
    clock.set("2031-03-14T10:30Z")
    assert not catch_up()
    schedules.edit_schedule(daily, paused=False, by=None)
    clock.set("2031-03-14T11:30Z")
    catch_up()
    assert spans(daily) == ["10 00-11 00", "11 00-11 10", "11 10-14 11"]


def test_new_recipients_during_downtime_merge_no_periods(daily, clock, catch_up):
    clock.set("2031-03-12T09:00Z")
    schedules.edit_schedule(daily, cron="0 0 * * *", recipients=["audit@example.org"], by=None)
    assert len(catch_up()) == 2


def test_whatever_happens_the_periods_follow_on_without_gap_or_overlap(daily, clock, catch_up, monkeypatch):
    monkeypatch.setattr(typeset, "pdf", lambda *_: b"quicker")
    chance = random.Random(0)
    events = [
        lambda: clock.advance(hours=chance.uniform(0, 40)),
        lambda: clock.advance(hours=chance.uniform(-9, 20)),
        records.order_due,
        lambda: [finish(job) for job in Job.objects.filter(state="queued")],
        catch_up,
        lambda: schedules.edit_schedule(daily, cron=chance.choice(["@daily", "30 1,13 * * *"]), by=None),
        lambda: schedules.edit_schedule(daily, time_zone=chance.choice(["Europe/London", "Asia/Tokyo"]), by=None),
        lambda: schedules.edit_schedule(daily, paused=chance.random() < 0.2, by=None),
    ]
    for _ in range(300):
        chance.choice(events)()
    made = list(daily.reports.order_by("id"))
    assert len(made) > 10
    assert made[0].start == daily.since
    assert all(one.start < one.end == following.start for one, following in pairwise(made))


def test_a_worker_that_dies_while_making_a_report_costs_no_period_and_adds_none(daily, clock):
    clock.advance(days=1)
    (job,) = records.order_due()
    stalled = Lease.claim(Job.objects.all())
    clock.advance(minutes=5)
    jobs.sweep()
    assert not records.order_due()
    finish(job)
    execute(stalled)
    assert spans(daily) == ["10 00-11 00"]


def test_a_report_that_fails_is_tried_again_and_holds_back_later_ones(daily, clock, catch_up, monkeypatch):
    clock.advance(days=2)
    with monkeypatch.context() as broken:
        broken.setattr(typeset, "pdf", lambda *_: 1 / 0)
        with pytest.raises(jobs.JobFailed):
            catch_up()
    assert "ZeroDivisionError" in records.pending_job(daily).error
    assert not catch_up()
    clock.advance(minutes=16)
    catch_up()
    assert spans(daily) == ["10 00-11 00", "11 00-12 00"]


def test_neither_a_second_job_nor_a_direct_write_gives_a_period_two_reports(daily, project, clock, catch_up):
    clock.advance(days=1)
    (first,) = catch_up()
    again = jobs.enqueue(project, records.ReportOrder(first.content.period, daily.id), by=None)
    assert records.result_of(finish(again)) == first
    with pytest.raises(IntegrityError), transaction.atomic():
        Report.objects.create(project=project, schedule=daily, start=first.start, end=first.end, content_json={})


@pytest.mark.django_db(transaction=True)
def test_schedulers_that_race_order_each_period_once(daily, clock):
    together = Barrier(4)

    def schedule(_):
        together.wait()
        try:
            return records.order_due()
        finally:
            connection.close()

    clock.advance(days=3)
    with ThreadPoolExecutor(4) as pool:
        for _ in range(3):
            (job,) = [job for queued in pool.map(schedule, range(4)) for job in queued]
            finish(job)
    assert spans(daily) == ["10 00-11 00", "11 00-12 00", "12 00-13 00"]
    assert verification.verify().ok


@pytest.mark.django_db(transaction=True)
@pytest.mark.only_on("postgresql", reason="SQLite's writers take turns")
def test_a_report_waits_for_a_transaction_that_began_in_its_period(project, clock):
    clock.shift = timedelta()
    writing, release = Event(), Event()

    def write():
        with transaction.atomic():
            projects.create_project("slow", by=None)
            writing.set()
            release.wait(60)
        connection.close()

    with ThreadPoolExecutor(1) as pool:
        pool.submit(write)
        writing.wait(60)
        schedules.add_schedule(project, "Often", "* * * * *", "UTC", [], by=None)
        clock.advance(minutes=2)
        held = records.order_due()
        release.set()
    assert not held
    assert records.order_due()


def test_a_removed_schedule_keeps_its_reports_and_frees_its_name(daily, project, clock, catch_up):
    clock.advance(days=1)
    catch_up()
    schedules.remove_schedule(daily, by=None)
    clock.advance(days=1)
    assert not catch_up()
    assert project.report_set.count() == 1
    schedules.add_schedule(project, "Daily", "@daily", "UTC", [], by=None)
    with pytest.raises(Conflict, match="already taken"):
        schedules.add_schedule(project, "Daily", "@daily", "UTC", [], by=None)
    with pytest.raises(Conflict, match="removed"):
        schedules.edit_schedule(daily, paused=False, by=None)


def test_only_an_owner_decides_who_gets_reports(daily, member):
    for role, refusal in [("engineer", Forbidden), ("outsider", Missing)]:
        with pytest.raises(refusal):
            schedules.edit_schedule(daily, recipients=["me@example.org"], by=member(role))
    schedules.edit_schedule(daily, recipients=[" Audit@example.org", "audit@example.org"], by=member("owner"))
    entry = ledger.entries_of(daily.project, by=None).first()
    assert (daily.recipients, entry.actor, entry.detail) == (["audit@example.org"], "owner", {"recipients": 1})


@pytest.mark.parametrize(
    "recipients",
    [
        [""],
        ["audit"],
        ["a@example.org\nBcc: b@example.org"],
        ['"a\x01"@example.org'],
        [f"{n}@x.org" for n in range(51)],
    ],
)
def test_bad_recipients_are_refused(daily, recipients):
    with pytest.raises(Refused, match=r"mail"):
        schedules.edit_schedule(daily, recipients=recipients, by=None)
