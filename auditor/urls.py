"""Every route."""

from django.urls import include, path

from auditor import health

urlpatterns = [
    path("healthz", health.alive, name="healthz"),
    path("api/v1/", include("auditor.api.urls")),
    path("", include("auditor.web.urls")),
]
