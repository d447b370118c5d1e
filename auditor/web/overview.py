"""The list of projects, and a project's first page."""

from datetime import datetime, time, timedelta
from itertools import pairwise

from django.db.models import Count, Value
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path
from django.utils import timezone

from auditor.templatetags.charts import Chart, Series
from auditor.web import flags, jobs, remedies
from auditor.web.pages import Visit, action, go, go_to, link, page
from casebase import access, projects
from casebase.access import Right
from casebase.models import UNDER_WAY, Project, Review

_DAYS = 30
_LISTED = 6
_COLOURS = {Review.UNREVIEWED: "accent", Review.CONFIRMED: "c2", Review.FLAGGED: "c7"}


@page(None)
def list_projects(request: Visit) -> HttpResponse:
    found = access.projects_of(request.user).select_related("live").order_by("name")
    return render(request, "projects/list.html", {"projects": found})


@action(None)
def create_project(request: Visit) -> HttpResponse:
    project = projects.create_project(request.POST.get("name", "").strip(), by=request.user)
    return go_to(request, link(project, "overview"))


@page(None)
def overview(request: Visit) -> HttpResponse:
    if Right.READ not in request.rights:
        return go(request, "tokens")
    project = request.project
    standing, chart = project.flag_set.filter(state__in=flags.STANDING), decisions_by_day(project)
    context = {
        "dataset": project.dataset_set.exclude(name=None).order_by("id").last(),
        "run": project.live or project.run_set.order_by("id").last(),
        "decided": project.decision_set.exists(),
        "recent": sum(int(sum(series.values)) for series in chart.series),
        "waiting": project.decision_set.filter(review=Review.UNREVIEWED).count(),
        "chart": chart,
        "standing": standing.count(),
        "flags": flags.with_lines(project, list(flags.with_parts(standing).order_by("id")[:_LISTED])),
        "remedies": remedies.awaiting_approval(project)[:_LISTED],
        "jobs": jobs.titled(jobs.noteworthy(project).filter(state__in=UNDER_WAY).order_by("id")[:_LISTED]),
    }
    return render(request, "projects/overview.html", context)


def decisions_by_day(project: Project) -> Chart:
    """Count each day's range of an index. Grouping by date would have SQLite call Python for every decision."""
    days = [timezone.localdate() + timedelta(days=shift) for shift in range(1 - _DAYS, 2)]
    edges = [timezone.make_aware(datetime.combine(day, time())) for day in days]
    by_review = project.decision_set.filter(review__in=list(_COLOURS)).values_list("review").annotate(Count("review"))
    first, *others = (
        by_review.filter(created__gte=start, created__lt=end).annotate(day=Value(place))
        for place, (start, end) in enumerate(pairwise(edges))
    )
    counts = {(review, place): count for review, count, place in first.union(*others, all=True)}
    series = [
        Series(review.label, [counts.get((review, n), 0) for n in range(_DAYS)], colour)
        for review, colour in _COLOURS.items()
    ]
    return Chart(f"Decisions in each of the last {_DAYS} days", [f"{day.day} {day:%b}" for day in days[:-1]], series)


urlpatterns = [path("", overview, name="overview")]
