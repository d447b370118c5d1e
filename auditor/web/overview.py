"""The list of projects, and a project's first page."""

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path

from auditor.web.pages import Visit, action, go_to, link, page
from casebase import access, projects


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
    return render(request, "base.html")


urlpatterns = [path("", overview, name="overview")]
