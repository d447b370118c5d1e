"""The views through which DRF hands requests to endpoints."""

from collections.abc import Mapping

from django.contrib.auth.models import User
from django.http.response import HttpResponseBase
from rest_framework.exceptions import MethodNotAllowed
from rest_framework.renderers import BaseRenderer, JSONRenderer
from rest_framework.request import Request
from rest_framework.views import APIView

from auditor.api.calls import Call
from auditor.api.routing import Endpoint
from casebase.access import Missing
from casebase.models import Token


class Resource(APIView):
    """The endpoints of one path, by method."""

    endpoints: Mapping[str, Endpoint] = {}

    def answer(self, request: Request, **path: str) -> HttpResponseBase:
        method = "GET" if request.method == "HEAD" else request.method or ""
        if not self.endpoints:
            hint = "" if request.path.endswith("/") else " Addresses end in a slash, unless they name a file."
            raise Missing(f"There is nothing at {request.path}.{hint} The API is described at /api/v1/docs/.")
        if (endpoint := self.endpoints.get(method)) is None:
            raise MethodNotAllowed(method, f"This address takes {', '.join(self.endpoints)}, not {method}.")
        assert isinstance(request.user, User)
        token = request.auth if isinstance(request.auth, Token) else None
        call = Call(request._request, request.user, token, endpoint.status, endpoint.filters, path.get("project", ""))
        return endpoint.answer(call, path)

    get = head = post = put = patch = delete = options = answer  # type: ignore[assignment]

    @property
    def default_response_headers(self) -> dict[str, str]:
        return {"Allow": ", ".join(self.endpoints), "Cache-Control": "no-store"}

    def perform_content_negotiation(self, request: Request, force: bool = False) -> tuple[BaseRenderer, str]:
        """Each endpoint has one form of answer, whatever is accepted."""
        return JSONRenderer(), JSONRenderer.media_type
