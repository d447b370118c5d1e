"""What a supervisor asks."""

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, JsonResponse

from auditor.checks import CHECKS


@login_not_required
def alive(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"status": "ok"})


@login_not_required
def ready(request: HttpRequest) -> JsonResponse:
    """Anyone may ask, so the answer says which part is down and never why."""
    works = {check: check.problem() is None for check in CHECKS}
    vital = all(ok for check, ok in works.items() if check.vital)
    return JsonResponse({check.name: ok for check, ok in works.items()}, status=200 if vital else 503)
