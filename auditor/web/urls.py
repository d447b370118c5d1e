"""The routes. Each module lists its own, and those of a project lie under its name."""

from django.urls import include, path

from auditor.web import overview

_PROJECT = [
    path("", include("auditor.web.overview")),
    path("", include("auditor.web.jobs")),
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
