"""Replaying a decision, handing over its evidence, and erasing."""

from uuid import UUID

from django.http import FileResponse, HttpResponse
from django.urls import path

from auditor import evidence
from auditor.web.pages import Visit, action, back, go, page
from casebase import erasure, names, replays
from casebase.access import Right
from casebase.models import Decision
from casetrace.api.evidence import NewErasure


def _decision(request: Visit, decision: UUID) -> Decision:
    return names.by_id(request.project.decision_set.all(), decision)


@action(Right.READ)
def replay(request: Visit, decision: UUID) -> HttpResponse:
    replays.start_replay([_decision(request, decision)], by=request.user)
    return back(request)


@page()
def bundle(request: Visit, decision: UUID) -> FileResponse:
    return evidence.bundle_file(_decision(request, decision), request.user)


@page()
def notice(request: Visit, decision: UUID) -> FileResponse:
    return evidence.notice_file(_decision(request, decision), request.user)


@action(Right.MANAGE)
def erase_decision(request: Visit, decision: UUID) -> HttpResponse:
    erasure.erase(request.project, NewErasure(decisions=(decision,)), by=request.user)
    return back(request, "The input is erased.")


@action(Right.MANAGE)
def erase_instance(request: Visit, dataset: str, row: int) -> HttpResponse:
    erasure.erase(request.project, NewErasure(dataset=dataset, rows=(row,)), by=request.user)
    return back(request, f"Row {row} is erased.")


@action(Right.BUILD)
def retrain(request: Visit, run: str) -> HttpResponse:
    parent = names.by_name(request.project.run_set.all(), run)
    return go(request, "job", erasure.start_retraining(parent, request.POST.get("name", ""), by=request.user).id)


urlpatterns = [
    path("decisions/<uuid:decision>/replay/", replay, name="decision-replay"),
    path("decisions/<uuid:decision>/evidence.zip", bundle, name="decision-evidence"),
    path("decisions/<uuid:decision>/notice.pdf", notice, name="decision-notice"),
    path("decisions/<uuid:decision>/erase/", erase_decision, name="decision-erase"),
    path("datasets/<dataset>/instances/<int:row>/erase/", erase_instance, name="instance-erase"),
    path("runs/<run>/retrain/", retrain, name="run-retrain"),
]
