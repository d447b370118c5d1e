"""Who is calling: a program with a token, or a person who has signed in."""

from django.contrib.auth.models import User
from rest_framework.authentication import BaseAuthentication, SessionAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from casebase import projects
from casebase.models import Token


class BearerToken(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, Token] | None:
        scheme, _, secret = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
        if scheme.lower() not in ("bearer", "token"):
            return None
        if (token := projects.find_token(secret.strip())) is None:
            raise AuthenticationFailed("This token is unknown, has expired or was revoked.")
        return token.user, token

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class Login(SessionAuthentication):
    def enforce_csrf(self, request: Request) -> None:
        """Check Django's own request, since DRF's would use up the body that an endpoint is about to read."""
        super().enforce_csrf(request._request)  # type: ignore[arg-type]
