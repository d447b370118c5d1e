"""The routes. Each module lists its own, and those of a project lie under its name."""

from django.urls import include, path

from auditor.web import overview

_PROJECT = [
    path("", include("auditor.web.overview")),
    path("", include("auditor.web.queue")),
    path("", include("auditor.web.decisions")),
    path("", include("auditor.web.submitting")),
    path("", include("auditor.web.flags")),
    path("", include("auditor.web.traces")),
    path("", include("auditor.web.plans")),
    path("", include("auditor.web.remedies")),
    path("", include("auditor.web.importing")),
    path("", include("auditor.web.datasets")),
    path("", include("auditor.web.training")),
    path("", include("auditor.web.runs")),
    path("", include("auditor.web.studies")),
    path("", include("auditor.web.jobs")),
    path("", include("auditor.web.people")),
    path("", include("auditor.web.ledger")),
    path("", include("auditor.web.evidence")),
    path("", include("auditor.web.reports")),
]

urlpatterns = [
    path("", overview.list_projects, name="projects"),
    path("new-project/", overview.create_project, name="project-create"),
    path("accounts/", include("auditor.web.accounts")),
    path("projects/<project>/", include(_PROJECT)),
]
