"""Prometheus metrics, and a log line for each request."""

import logging
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from django.contrib.auth.decorators import login_not_required
from django.db.models import Count, Min
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from prometheus_client import CONTENT_TYPE_LATEST, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from casebase import projects
from casebase.access import Right, rights
from casebase.models import FlagState, JobState, Project, Queue

logger = logging.getLogger(__name__)

_REQUESTS = Histogram("casetrace_request_seconds", "Time to answer, in this process.", ["route", "status"])

View = Callable[[HttpRequest], HttpResponse]


def observe(get_response: View) -> View:
    """Name a request by its route, since an address can hold what a user searched for."""

    def middleware(request: HttpRequest) -> HttpResponse:
        started = time.perf_counter()
        response = get_response(request)
        seconds, status = time.perf_counter() - started, response.status_code
        route = request.resolver_match.route if request.resolver_match else ""
        _REQUESTS.labels(route, status).observe(seconds)
        logger.info("%s /%s %s", request.method, route, status, extra={"status": status, "seconds": round(seconds, 4)})
        return response

    return middleware


@login_not_required
def metrics(request: HttpRequest) -> HttpResponse:
    """Report on the project of the bearer token."""
    token = projects.find_token(request.headers.get("Authorization", "").removeprefix("Bearer "))
    if token is None:
        return HttpResponse("Send a token.\n", "text/plain", 401, headers={"WWW-Authenticate": "Bearer"})
    if Right.READ not in rights(token.user, token.project):
        return HttpResponse("This token may not read the project.\n", "text/plain", 403)
    return HttpResponse(generate_latest(_State(token.project)), CONTENT_TYPE_LATEST)


@dataclass(frozen=True)
class _State(Collector):
    project: Project

    def collect(self) -> Iterator[Metric]:
        project, now = self.project, timezone.now()
        unfinished = project.jobs.filter(state__in=set(JobState) - {JobState.DONE})
        jobs = GaugeMetricFamily("casetrace_jobs", "Jobs that are not done.", labels=["queue", "state"])
        for queue, state, count in unfinished.values_list("queue", "state").annotate(Count("id")):
            jobs.add_metric([queue, state], count)
        waits = GaugeMetricFamily("casetrace_queue_wait_seconds", "The oldest queued job's age.", labels=["queue"])
        for queue in Queue:
            oldest = unfinished.filter(queue=queue, state=JobState.QUEUED).aggregate(at=Min("created"))["at"]
            waits.add_metric([queue], (now - (oldest or now)).total_seconds())
        yield from (jobs, waits, *_REQUESTS.collect())
        for name, meaning, rows in (
            ("decisions", "Decisions accepted.", project.decision_set.all()),
            ("explanations", "Decisions explained.", project.explanation_set.all()),
            ("open_flags", "Flags that nobody has ruled on.", project.flag_set.filter(state=FlagState.OPEN)),
            ("unsealed_entries", "Ledger entries with no position yet.", project.entries.filter(position=None)),
        ):
            yield GaugeMetricFamily(f"casetrace_{name}", meaning, rows.count())
