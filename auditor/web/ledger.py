"""The ledger: its state, and its entries to browse."""

from collections.abc import Sequence

from django.http import FileResponse, HttpResponse
from django.shortcuts import render
from django.urls import path

from auditor import evidence
from auditor.web.pages import Visit, action, back, link, page
from auditor.web.paging import paged
from casebase import ledger
from casebase.access import Missing, Right
from casebase.models import Checkpoint, Comment, Dataset, Entry, Erasure, Explanation, Project, Run
from casebase.verification import check_seal
from casebase.verification.orders import VerifyOrder, start_verifying

_PAGES = {
    Explanation: ("decision", "decision"),
    Comment: ("flag", "flag"),
    Checkpoint: ("run", "run__name"),
    Run: ("run", "name"),
    Dataset: ("dataset", "name"),
    Erasure: ("decision", "decision"),
}
"""For a record, the route that shows it and the field that the route takes."""
_BY_ID = ("decision", "flag", "remedy", "report")


@page()
def browse(request: Visit) -> HttpResponse:
    project, state = request.project, ledger.sealed_state()
    chosen = evidence.EntryFilter(request.GET, queryset=ledger.entries_of(project, by=request.user))
    entries = paged(request, chosen.checked())
    links = _links(project, entries.items)
    context = {
        "state": state,
        "holds": check_seal().ok,
        "filters": chosen.form,
        "page": entries,
        "entries": [(entry, links.get(entry.subject)) for entry in entries.items],
        "job": project.jobs.filter(kind=VerifyOrder.kind).order_by("id").last(),
    }
    return render(request, "evidence/ledger.html", context)


def _links(project: Project, entries: Sequence[Entry]) -> dict[object, str]:
    links: dict[object, str] = {
        one.subject: link(project, one.kind, one.subject) for one in entries if one.kind in _BY_ID
    }
    for model, (route, field) in _PAGES.items():
        ids = [entry.subject for entry in entries if entry.kind == model.__name__.lower()]
        shown = model._default_manager.filter(pk__in=ids).values_list("pk", field)
        links |= {id: link(project, route, key) for id, key in shown if key}
    return links


@page()
def download(request: Visit, name: str) -> FileResponse:
    state = ledger.sealed_state()
    if state.checkpoint is None:
        raise Missing("Nothing has been signed yet.")
    if name == "key":
        return evidence.attachment("public-key.txt", f"{state.public_key}\n".encode())
    return evidence.attachment(f"checkpoint-{state.size}.txt", state.checkpoint.encode())


@action(Right.READ)
def verify(request: Visit) -> HttpResponse:
    start_verifying(request.project, by=request.user)
    return back(request)


urlpatterns = [
    path("ledger/", browse, name="ledger"),
    path("ledger/checkpoint.txt", download, {"name": "checkpoint"}, name="ledger-checkpoint"),
    path("ledger/key.txt", download, {"name": "key"}, name="ledger-key"),
    path("ledger/verify/", verify, name="ledger-verify"),
]
