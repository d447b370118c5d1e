"""Traces: the training instances responsible for flagged decisions."""

from urllib.parse import urlencode
from uuid import UUID

import msgspec
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path
from django.utils.html import format_html, format_html_join

from auditor.templatetags.charts import meter
from auditor.templatetags.components import badge
from auditor.web import flags, queue, specimens
from auditor.web.pages import Visit, action, go, go_to, link, page
from auditor.web.paging import sliced
from casebase import analyses, names
from casebase.access import Right
from casebase.models import Analysis, Note
from casetrace.api.analyses import TracedInstance, TraceResult
from casetrace.errors import Refused

TOP = 300
HEADINGS = ("Responsibility", "Also in")
_SIZE = 100
_RELATED = 10
_SETS = {"longitudinal": "positive", "neighbours": "similar"}


def traits_in(note: Note | None) -> dict[str, object]:
    """The context of parts/traits.html."""
    traits = analyses.read_traits(note)
    picture = specimens.embedded(traits.picture) if traits and traits.picture else ""
    return {"common": traits and traits.common, "difference": picture}


def annotated(trace: Analysis, causes: list[TracedInstance]) -> list[specimens.Specimen]:
    shown = specimens.of_rows(trace.run.version, (cause.row for cause in causes))
    most = max((cause["score"] for cause in trace.result["instances"][:1]), default=0)
    for one, cause in zip(shown, causes, strict=True):
        sets = format_html_join(" ", "{}", ([badge(_SETS.get(name, name))] for name in cause.sets))
        one.notes = (
            format_html('<span title="Score {}">{}</span>', f"{cause.score:.3g}", meter(cause.score, most)),
            sets,
        )
    return shown


@action(Right.REVIEW)
def start(request: Visit) -> HttpResponse:
    if not (chosen := flags.named_in(request, request.POST.getlist("flag"))):
        raise Refused("Tick some flags first.")
    if "remedy" in request.POST:
        return go_to(
            request, f"{link(request.project, 'remedy-new')}?{urlencode([('flag', one.pk) for one in chosen])}"
        )
    latest = max((flag.decision.run for flag in chosen), key=lambda run: run.pk)
    return go(request, "job", analyses.start_trace(chosen, by=request.user, top=TOP, run=latest).pk)


@page()
def show(request: Visit, trace: UUID) -> HttpResponse:
    project = request.project
    traces = project.analysis_set.filter(kind="trace").select_related("run__version__dataset", "traits", "author")
    found = names.by_id(traces, trace)
    result = msgspec.convert(found.result, TraceResult)
    part = sliced(request, list(result.instances), _SIZE)
    shown = annotated(found, part.items)
    for place, one in enumerate(shown, part.start):
        one.ticked = place < result.leading
    pooled = flags.with_parts(project.flag_set.filter(id__in=found.parameters["flags"])).order_by("id")
    related = result.related[:_RELATED]
    context = {
        "trace": found,
        "run": found.run,
        "result": result,
        "schema": found.run.dataset.schema,
        "flags": flags.with_lines(project, list(pooled)),
        "page": part,
        "listing": specimens.Listing(found.run.dataset, shown, HEADINGS, Right.REVIEW in request.rights, found.run),
        "related": list(zip(related, queue.lines_by_id(project, [one.decision for one in related]), strict=True)),
    }
    return render(request, "flags/trace.html", context | traits_in(found.traits))


urlpatterns = [path("traces/", start, name="trace-start"), path("traces/<uuid:trace>/", show, name="trace")]
