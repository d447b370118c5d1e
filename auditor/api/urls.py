"""The routes: those of every module in `endpoints`, and an error of the usual form for any other address."""

import pkgutil
from collections import defaultdict
from importlib import import_module

from django.urls import URLPattern, path, re_path

from auditor.api import endpoints
from auditor.api.docs import docs
from auditor.api.routing import ENDPOINTS, Endpoint
from auditor.api.views import Resource


def _patterns() -> list[URLPattern]:
    for module in pkgutil.iter_modules(endpoints.__path__, f"{endpoints.__name__}."):
        import_module(module.name)
    by_path: dict[str, dict[str, Endpoint]] = defaultdict(dict)
    for endpoint in ENDPOINTS:
        assert endpoint.method not in by_path[endpoint.path], f"Two endpoints for {endpoint.method} {endpoint.path}"
        by_path[endpoint.path][endpoint.method] = endpoint
    # A fixed word goes before a placeholder, so that decisions/batch/ is not taken for a decision.
    return [_pattern(by_path[route]) for route in sorted(by_path, key=lambda route: route.replace("{", "\uffff"))]


def _pattern(methods: dict[str, Endpoint]) -> URLPattern:
    first = methods.get("GET") or next(iter(methods.values()))
    converters = {name: f"<{'int' if first.hints.get(name) is int else 'str'}:{name}>" for name in first.placeholders}
    return path(first.path.format(**converters), Resource.as_view(endpoints=methods), name=first.handler.__name__)


app_name = "api"
urlpatterns = [*_patterns(), path("docs/", docs, name="docs"), re_path("", Resource.as_view(), name="nothing")]
