"""Jobs: their progress, and cancelling and retrying them."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path
from django_htmx.http import HttpResponseClientRefresh

from auditor.web.pages import Visit, page
from casebase import names


@page()
def progress(request: Visit, job: UUID) -> HttpResponse:
    found = names.by_id(request.project.jobs.defer("result"), job)
    return HttpResponseClientRefresh() if found.ended else render(request, "parts/progress.html", {"job": found})


urlpatterns = [path("jobs/<uuid:job>/progress/", progress, name="job-progress")]
