"""Signing in. Nobody signs up: an owner makes an account, or the operator's identity provider vouches for one."""

from allauth.account import views
from allauth.account.adapter import DefaultAccountAdapter
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from django.conf import settings
from django.http import HttpRequest
from django.urls import URLPattern, URLResolver, include, path, reverse


class PasswordAccounts(DefaultAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def get_password_change_redirect_url(self, request: HttpRequest) -> str:
        return reverse("projects")


class ProviderAccounts(DefaultSocialAccountAdapter):  # type: ignore[misc]
    """A first sign-in makes an account with no role. It is never matched to an existing one by name or address."""

    def is_open_for_signup(self, request: HttpRequest, sociallogin: object) -> bool:
        return True


urlpatterns: list[URLPattern | URLResolver] = [
    path("login/", views.login, name="account_login"),
    path("logout/", views.logout, name="account_logout"),
    path("password/", views.password_change, name="account_change_password"),
    path("inactive/", views.account_inactive, name="account_inactive"),
]
SINGLE_SIGN_ON = [
    path("", include("allauth.socialaccount.providers.openid_connect.urls")),
    path("provider/", include("allauth.socialaccount.urls")),
]
if settings.CASETRACE_OIDC_URL:
    urlpatterns += SINGLE_SIGN_ON
