"""What a browser may do with a response: load nothing from outside, and run nothing inline."""

from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest
from django.http.response import HttpResponseBase

Handler = Callable[[HttpRequest], HttpResponseBase]

_POLICY = "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; frame-ancestors 'none'"


def content_policy(respond: Handler) -> Handler:
    """A view that sets a policy or a cache lifetime of its own keeps it."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = respond(request)
        # Browsers hold a form's redirects to form-action too, and single sign-on redirects to its provider.
        leaves = settings.CASETRACE_OIDC_URL and request.path.startswith("/accounts/")
        response.headers.setdefault("Content-Security-Policy", _POLICY if leaves else f"{_POLICY}; form-action 'self'")
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    return middleware
