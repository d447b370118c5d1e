from dataclasses import dataclass
from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone

from casebase import jobs, projects
from casebase.access import Conflict, Forbidden
from casebase.leases import Lease, LeaseLost, Suspended
from casebase.models import Job, JobState, Project
from tests.conftest import finish


@dataclass(frozen=True)
class Chore(jobs.Order):
    kind = "no_such_kind"
    number: int = 0


def claim(job):
    return Lease.claim(Job.objects.filter(pk=job.pk))


def lapse(job):
    Job.objects.filter(pk=job.pk).update(lease_ends=timezone.now() - timedelta(seconds=1))
    jobs.sweep()
    job.refresh_from_db()


@pytest.fixture
def job(project):
    return jobs.enqueue(project, Chore(), by=None)


def test_a_job_is_claimed_once(job):
    assert claim(job)
    jobs.sweep()
    assert claim(job) is None


def test_a_worker_whose_lease_ran_out_commits_nothing(job):
    late = claim(job)
    lapse(job)
    current = claim(job)

    @transaction.atomic
    def commit(lease, name):
        projects.create_project(name, by=None)
        lease.finish(name)

    with pytest.raises(LeaseLost):
        commit(late, "late")
    commit(current, "current")
    assert set(Project.objects.values_list("name", flat=True)) == {"default", "current"}


def test_a_job_that_keeps_killing_its_worker_stops_and_can_be_tried_again(job):
    for _ in range(jobs.MAX_ATTEMPTS):
        assert claim(job)
        lapse(job)
    assert job.state == JobState.FAILED
    assert "died 3 times" in job.error
    jobs.retry(job, by=None)
    assert claim(job)


def test_a_job_waits_for_all_its_children_and_makes_each_once(job):
    orders = [Chore(1), Chore(2)]
    with pytest.raises(Suspended):
        claim(job).gather("Waiting", orders)
    first, second = job.children.order_by("id")
    claim(first).finish(1)
    jobs.sweep()
    assert claim(job) is None
    claim(second).fail("No.", refused=True)
    jobs.sweep()
    assert [child.state for child in claim(job).gather("Waiting", orders)] == ["done", "failed"]
    assert job.children.count() == 2


def test_cancelling_stops_the_children_too(job, member):
    with pytest.raises(Suspended):
        claim(job).gather("Waiting", [Chore(1)])
    child = claim(job.children.get())
    with pytest.raises(Forbidden):
        jobs.cancel(job, by=member("reviewer"))
    jobs.cancel(job, by=member("engineer"))
    with pytest.raises(LeaseLost):
        child.renew()
    with pytest.raises(Conflict):
        jobs.cancel(job, by=None)


def test_a_crash_becomes_a_readable_error(job):
    with pytest.raises(jobs.JobFailed, match="ModuleNotFoundError"):
        finish(job)
