"""Following and steering jobs."""

from dataclasses import replace

from django.http import StreamingHttpResponse

from auditor import spreadsheets, summaries
from auditor.api.calls import Call
from auditor.api.routing import get, post
from auditor.filters import JobFilter
from casebase import jobs
from casebase.access import Right
from casebase.models import Job
from casetrace.api.envelopes import JobSummary, Page

_BULKY = ("detail", "preview")


@get("projects/{project}/jobs/", Right.READ, filters=JobFilter)
def list_jobs(call: Call) -> Page[JobSummary]:
    """List jobs."""
    return call.page(call.visible(Job).select_related("author").defer("order"), _in_brief)


def _in_brief(job: Job) -> JobSummary:
    summary = summaries.of_job(job)
    return replace(summary, result=None) if job.kind in _BULKY else summary


@get("projects/{project}/jobs.csv", Right.READ, filters=JobFilter, produces="text/csv")
def export_jobs(call: Call) -> StreamingHttpResponse:
    """Download the list of jobs."""
    return spreadsheets.jobs_csv(call.filtered(call.visible(Job)))


@get("projects/{project}/jobs/{job}/", None)
def get_job(call: Call, job: Job) -> Job:
    """Get a job's progress and, once it has ended, its result or error. A submitter sees those of their decisions."""
    return job


@post("projects/{project}/jobs/{job}/cancel/", Right.REVIEW)
def cancel_job(call: Call, job: Job) -> Job:
    """Cancel a job. Someone else's needs an engineer."""
    jobs.cancel(job, by=call.user)
    return job


@post("projects/{project}/jobs/{job}/retry/", Right.REVIEW)
def retry_job(call: Call, job: Job) -> Job:
    """Try a failed or cancelled job again. Someone else's needs an engineer."""
    jobs.retry(job, by=call.user)
    return job
