import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client
from django.urls import include, path

from auditor import urls
from auditor.web.accounts import SINGLE_SIGN_ON
from tests.conftest import PASSWORD


def sign_in(password, name="reviewer", address="127.0.0.1"):
    client = Client(REMOTE_ADDR=address)
    client.post("/accounts/login/", {"login": name, "password": password})
    return "_auth_user_id" in client.session


def test_five_wrong_passwords_lock_an_account_for_a_while_from_any_address(member):
    member("reviewer"), member("viewer")
    assert sign_in(PASSWORD)
    assert not any(sign_in("wrong", address=f"127.0.0.{n}") for n in range(2, 7))
    assert not sign_in(PASSWORD)
    assert sign_in(PASSWORD, "viewer")
    with connection.cursor() as cursor:
        cursor.execute("DELETE FROM auditor_cache")
    assert sign_in(PASSWORD), "the count is in the database, which all processes share"


def test_nobody_can_sign_up(client, db):
    assert client.post("/accounts/signup/", {"username": "new", "password1": PASSWORD}).status_code == 404


def test_signing_in_never_leads_to_another_site(client, member):
    form = {"login": member("reviewer").username, "password": PASSWORD, "next": "https://elsewhere.invalid/"}
    assert client.post("/accounts/login/", form).url == "/"


def test_a_password_is_changed_only_with_the_old_one_and_signs_other_browsers_out(signed_in):
    here, there, new = signed_in("reviewer"), signed_in("reviewer"), "an altogether new phrase"
    for old, wanted in (("wrong", new), (PASSWORD, "short")):
        assert here.post("/accounts/password/", {"oldpassword": old, "password1": wanted, "password2": wanted}).context
    assert sign_in(PASSWORD)
    here.post("/accounts/password/", {"oldpassword": PASSWORD, "password1": new, "password2": new})
    assert sign_in(new)
    assert (here.get("/").status_code, there.get("/").status_code) == (200, 302)


def test_an_https_address_passes_the_deployment_checks(tmp_path):
    settings = {"CASETRACE_URL": "https://audit.invalid", "DJANGO_SETTINGS_MODULE": "auditor.settings"}
    command = [sys.executable, "-m", "django", "check", "--deploy", "--fail-level", "WARNING"]
    done = subprocess.run(command, env=os.environ | settings | {"CASETRACE_HOME": str(tmp_path)}, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


class Provider(BaseHTTPRequestHandler):
    """The least that an OpenID Connect provider does. It vouches for someone who calls themselves "owner"."""

    def do_GET(self):
        base = f"http://127.0.0.1:{self.server.server_port}"
        ends = {f"{name}_endpoint": f"{base}/{name}" for name in ("authorization", "token", "userinfo")}
        answers = {
            "/token": {"access_token": "granted"},
            "/userinfo": {"sub": "17", "preferred_username": "owner", "email": "owner@audit.invalid"},
        }
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answers.get(self.path, ends)).encode())

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture
def provider(settings, monkeypatch):
    class Routes:
        urlpatterns = [*urls.urlpatterns, path("accounts/", include(SINGLE_SIGN_ON))]

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Provider) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        settings.ROOT_URLCONF, settings.CASETRACE_OIDC_URL = Routes, f"http://127.0.0.1:{server.server_port}"
        app = {"provider_id": "sso", "name": "the company", "client_id": "casetrace", "secret": "shared"}
        where = {"settings": {"server_url": settings.CASETRACE_OIDC_URL}}
        settings.SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [app | where]}}
        yield
        server.shutdown()


def test_single_sign_on_makes_an_account_with_no_role_and_never_takes_one_over(client, member, provider):
    owner = member("owner")
    assert b"Continue with the company" in client.get("/accounts/login/").content
    assert client.get("/accounts/oidc/sso/login/callback/", {"code": "x", "state": "forged"}).status_code == 401
    state = parse_qs(urlsplit(client.post("/accounts/oidc/sso/login/").url).query)["state"]
    client.get("/accounts/oidc/sso/login/callback/", {"code": "x", "state": state})
    assert User.objects.get(pk=client.session["_auth_user_id"]) != owner
    assert b"no project yet" in client.get("/").content
    assert client.get("/projects/default/").status_code == 404
