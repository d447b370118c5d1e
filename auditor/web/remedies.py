"""Remedies: the list, and one remedy's plan, verdict and approval."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

import msgspec
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path

from auditor.web import flags, plans, queue, specimens, traces
from auditor.web.history import history_of
from auditor.web.pages import Visit, page
from auditor.web.paging import paged
from auditor.web.runs import approval_of
from casebase import analyses, names
from casebase.access import Right
from casebase.models import Flag, Project, Remedy
from casetrace.api.analyses import TraceResult
from casetrace.api.remedies import RemedyEvidence
from casetrace.remedies.results import Accuracy, FlagEvidence

_CANDIDATES = 20
_EDITS = 20
_CHANGES = 10
_ACCURACIES = 14


@dataclass(frozen=True)
class Change:
    """A line of the accuracy table, with its change and the fall that chance explains, in points."""

    accuracy: Accuracy
    points: float
    noise: float


def with_parts(project: Project) -> QuerySet[Remedy]:
    return project.remedy_set.select_related("run", "job", "author")


@page()
def list_remedies(request: Visit) -> HttpResponse:
    found = paged(request, with_parts(request.project).order_by("-id"), queue.SIZE)
    return render(request, "remedies/list.html", {"page": found})


@page()
def show(request: Visit, remedy: UUID) -> HttpResponse:
    project = request.project
    found = names.by_id(with_parts(project).select_related("run__version__dataset", "child", "traits"), remedy)
    run, plan, evidence = found.run, found.plan, found.evidence
    pooled = flags.with_lines(project, list(flags.with_parts(found.flags)))
    editable = found.state == "planned" and Right.REVIEW in request.rights
    context: dict[str, object] = {
        "remedy": found,
        "run": run,
        "schema": run.dataset.schema,
        "plan": plan,
        "flags": pooled,
        "editable": editable,
        "history": history_of(
            [found.pk, *project.promotion_set.filter(run=found.child_id).values_list("pk", flat=True)]
        ),
    }
    if plan:
        context |= plans.listed(
            request, run.version, plan.edits, tickable=editable, size=_EDITS if evidence else plans.SIZE
        )
    if editable:
        context["candidates"] = _candidates(found, pooled[0][0])
    if evidence and found.child:
        context |= _evidence(project, evidence, pooled) | traces.traits_in(found.traits)
        context["approval"] = approval_of(request, found.child)
    return render(request, "remedies/show.html", context)


def _candidates(remedy: Remedy, flag: Flag) -> specimens.Listing | None:
    """The most responsible instances that the plan leaves alone, if the flag has been traced."""
    trace, plan = analyses.traces_of(flag).filter(run=remedy.run).first(), remedy.plan
    if trace is None or plan is None:
        return None
    edited = {*plan.edits.removed, *plan.edits.relabelled}
    left = [cause for cause in msgspec.convert(trace.result, TraceResult).instances if cause.row not in edited]
    shown = traces.annotated(trace, left[:_CANDIDATES])
    return specimens.Listing(remedy.run.dataset, shown, traces.HEADINGS, tickable=True) if shown else None


def _evidence(
    project: Project, evidence: RemedyEvidence, pooled: Sequence[tuple[Flag, queue.Line]]
) -> dict[str, object]:
    verdict = evidence.verdict
    earlier = flags.with_parts(project.flag_set.filter(id__in=evidence.regression)).order_by("id")
    probes: list[tuple[tuple[Flag, queue.Line], FlagEvidence]] = [
        *zip(pooled, verdict.flags, strict=False),
        *zip(flags.with_lines(project, list(earlier)), verdict.regression, strict=False),
    ]
    changes = evidence.changes[:_CHANGES]
    accuracies = [Change(one, 100 * (one.after - one.before), 100 * one.noise) for one in _telling(verdict.accuracy)]
    return {
        "evidence": evidence,
        "verdict": verdict,
        "fixed": sum(one.status == "fixed" for one in verdict.flags),
        "probes": [(*pair, shown, _trials(shown)) for pair, shown in probes],
        "seeds": [one.seed for one in verdict.flags[0].seeds] if verdict.flags else [],
        "overall": next((one for one in accuracies if one.accuracy.scope == "overall"), None),
        "accuracies": accuracies,
        "set_apart": next((one for one in verdict.accuracy if one.scope == "set-apart"), None),
        "widest": max([1, *(abs(one.points) for one in accuracies if one.accuracy.scope != "set-apart")]),
        "unlisted": len(verdict.accuracy) - len(accuracies),
        "changes": list(zip(changes, queue.lines_by_id(project, [one.decision for one in changes]), strict=True)),
    }


def _trials(shown: FlagEvidence) -> list[str | None]:
    return [label for seed in shown.seeds for label in (seed.edited, seed.unedited, seed.control)]


def _telling(accuracies: Sequence[Accuracy]) -> list[Accuracy]:
    """Of very many classes and groups, keep those that were harmed and those that fell most."""
    worst = set(sorted(accuracies, key=lambda one: one.after - one.before)[:_ACCURACIES])
    return [one for one in accuracies if one in worst or one.harmed or one.scope in ("overall", "set-apart")]


urlpatterns = [
    path("remedies/", list_remedies, name="remedies"),
    path("remedies/<uuid:remedy>/", show, name="remedy"),
]
