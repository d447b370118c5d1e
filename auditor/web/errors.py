"""Error pages that the framework asks for. Django finds templates/400.html, 404.html and 500.html by itself."""

from django.http import HttpRequest, HttpResponse

from auditor.web.pages import refusal
from casebase.access import Forbidden


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    return refusal(
        request, Forbidden("This form has expired, or came from another site. Reload the page and try again.")
    )
