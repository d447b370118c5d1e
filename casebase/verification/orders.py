"""Asking a worker to verify the case base."""

from dataclasses import dataclass

from casebase import jobs
from casebase.access import Actor, Right, require
from casebase.models import Job, Project


@dataclass(frozen=True)
class VerifyOrder(jobs.Order):
    """Its result is a Verified."""

    kind = "verify"
    project: str
    """Keeps one project from joining another's job."""


def start_verifying(project: Project, *, by: Actor) -> Job:
    require(by, Right.READ, project)
    return jobs.enqueue_once(project, VerifyOrder(str(project.pk)), by=by)
