"""Every route."""

from django.urls import include, path

from auditor import health, monitoring

urlpatterns = [
    path("healthz", health.alive, name="healthz"),
    path("readyz", health.ready, name="readyz"),
    path("metrics", monitoring.metrics, name="metrics"),
    path("api/v1/", include("auditor.api.urls")),
    path("", include("auditor.web.urls")),
]
handler400 = "auditor.api.errors.bad_request"
