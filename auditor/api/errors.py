"""The one form that every error takes."""

import logging

import msgspec
from django.core.exceptions import BadRequest, SuspiciousOperation
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.http.multipartparser import MultiPartParserError
from django.views import defaults
from rest_framework.exceptions import APIException, NotAuthenticated

from casebase.access import Conflict, Forbidden, Missing
from casebase.jobs import JobFailed
from casetrace.api.envelopes import ErrorCode, Failure, Problem
from casetrace.errors import Refused

CODES: dict[int, ErrorCode] = {
    400: "invalid",
    401: "unauthenticated",
    403: "forbidden",
    404: "not-found",
    405: "method-not-allowed",
    409: "conflict",
    413: "too-large",
    415: "unsupported-media-type",
    500: "server-error",
    503: "unavailable",
}

logger = logging.getLogger(__name__)


class TooLarge(Refused):
    """The body is past its limit."""


class WrongMediaType(Refused):
    """The body is of a kind that the endpoint does not take."""


_STATUSES: dict[type[Exception], int] = {
    Forbidden: 403,
    Missing: 404,
    Conflict: 409,
    TooLarge: 413,
    WrongMediaType: 415,
    Refused: 400,
    BadRequest: 400,
    SuspiciousOperation: 400,
    MultiPartParserError: 400,
    JobFailed: 500,
}


def failure(status: int, message: str) -> bytes:
    readable = message.encode(errors="replace").decode()
    return msgspec.json.encode(Failure(Problem(CODES.get(status, "invalid"), readable)))


def respond_to(error: Exception, context: object) -> HttpResponse:
    status, message = _diagnose(error)
    headers = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}.get(status)
    return HttpResponse(failure(status, message), "application/json", status, headers=headers)


def _diagnose(error: Exception) -> tuple[int, str]:
    if isinstance(error, NotAuthenticated):
        return 401, "Send a token as `Authorization: Bearer TOKEN`, or sign in."
    if isinstance(error, APIException):
        return error.status_code, str(error.detail)
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            return status, str(error)
    logger.error("A request to the API failed", exc_info=error)
    if isinstance(error, OperationalError | InterfaceError | OSError):
        return 503, "The database or the file store cannot be used at the moment. Try again."
    return 500, "Something went wrong in Casetrace. Its log says what."


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    """Answer for what Django refuses before any view, such as a host that is not in CASETRACE_URL."""
    if not request.path.startswith("/api/"):
        return defaults.bad_request(request, exception)
    message = "The request is malformed, or names a host that is not the one in the server's CASETRACE_URL."
    return HttpResponse(failure(400, message), "application/json", 400)
