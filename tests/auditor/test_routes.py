"""Every route, with every role, an outsider and nobody. A route that no file in routes/ lists is a failure."""

import re
from importlib import import_module
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db.models import Model
from django.test import Client
from django.urls import URLResolver, get_resolver, resolve, reverse

from casebase.models import Dataset, Entry, Job, Project, Run
from tests.auditor import world as worlds
from tests.auditor.walk import EVERYONE, MEMBERS, SIGNED_IN

AREAS = {
    path.stem: import_module(f"tests.auditor.routes.{path.stem}")
    for path in sorted(Path(__file__).with_name("routes").glob("[!_]*.py"))
}
VISITS = [(area, visit) for area, module in AREAS.items() for visit in module.VISITS]
_PLACEHOLDER = re.compile(r"{(\w+)}")
_NOT_IDS = {"project", "expected", "row"}

every_visit = pytest.mark.parametrize(
    ("area", "visit"), VISITS, ids=[f"{area} {visit.method} {visit.path}" for area, visit in VISITS]
)


class Places(dict):
    """Each placeholder's value, made when it is first asked for."""

    def __init__(self, world, area):
        self.world, self.makers = world, {"upload": worlds.new_upload, **getattr(AREAS[area], "PLACES", {})}

    def __missing__(self, name):
        value = self.makers[name](self.world) if name in self.makers else getattr(self.world, name)
        if isinstance(value, Model):
            value = value.name if isinstance(value, Project | Dataset | Run) else value
            value = value.username if isinstance(value, User) else getattr(value, "pk", value)
        self[name] = value if isinstance(value, int) else str(value)
        return self[name]

    def fill(self, value):
        match value:
            case str() if whole := _PLACEHOLDER.fullmatch(value):
                return self[whole[1]]
            case str():
                return _PLACEHOLDER.sub(lambda found: str(self[found[1]]), value)
            case dict():
                return {self.fill(key): self.fill(one) for key, one in value.items()}
            case list() | tuple():
                return [self.fill(one) for one in value]
        return self.fill(value(self.world)) if callable(value) else value


def with_token(visit):
    return visit.path.startswith("/api/") if visit.token is None else visit.token


def make(world, area, visit, who, *, project=None, secret=None):
    """Return the response, and whether anything was written. All is undone afterwards."""
    with worlds.undone():
        places, client = Places(world, area), Client()
        places.update({"project": project} if project else {})
        if secret := secret or (with_token(visit) and world.secrets.get(who)):
            client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {secret}"
        elif who != "nobody":
            client.cookies["sessionid"] = world.cookies[who]
        path, options = places.fill(visit.path), body_of(world, visit, places.fill(visit.data))
        before = Entry.objects.count(), Job.objects.count()
        response = getattr(client, visit.method.lower())(path, **options)
        if response.streaming:
            b"".join(response.streaming_content)
        return response, before != (Entry.objects.count(), Job.objects.count())


def body_of(world, visit, data):
    if visit.files:
        named = {field: Path(path(world)) for field, path in visit.files.items()}
        files = {field: SimpleUploadedFile(path.name, path.read_bytes()) for field, path in named.items()}
        return {"data": (data or {}) | files}
    if isinstance(data, bytes):
        return {"data": data, "content_type": "application/octet-stream"}
    if visit.method != "GET" and visit.path.startswith("/api/"):
        return {"data": data or {}, "content_type": "application/json"}
    return {"data": data}


def outcome(response):
    to_sign_in = response.status_code == 302 and response.url.startswith(reverse("account_login") + "?")
    return 401 if to_sign_in else response.status_code


def expected(visit, who):
    if who in visit.allowed:
        return [visit.status] if visit.status else range(200, 400)
    if who == "nobody":
        return [401]
    if who == "outsider":
        return [404] if "{project}" in visit.path else [401, 403, 404]
    return [403, 404] if "{project}" in visit.path else [401, 403, 404]


@pytest.mark.django_db
@every_visit
def test_only_those_who_are_allowed_get_through(world, area, visit):
    for who in sorted(EVERYONE):
        response, wrote = make(world, area, visit, who)
        said = "" if response.streaming else re.sub(r"<[^>]*>|\s+", " ", response.content.decode(errors="replace"))
        assert outcome(response) in expected(visit, who), f"{who}: {' '.join(said.split())[:600]}"
        assert who in visit.allowed or not wrote, f"{who} was refused, yet something was written"


@pytest.mark.django_db
@every_visit
def test_nothing_is_reached_through_another_project(world, area, visit):
    if "{project}" not in visit.path:
        assert visit.allowed >= SIGNED_IN or visit.allowed <= MEMBERS
        return
    response, wrote = make(world, area, visit, "nobody", secret=world.secret_elsewhere)
    assert (outcome(response), wrote) == (404 if with_token(visit) else 401, False), "with another project's token"
    if ids := set(_PLACEHOLDER.findall(f"{visit.path} {visit.data}")) - _NOT_IDS - {"user"}:
        secret = world.secret_elsewhere if with_token(visit) else None
        response, wrote = make(world, area, visit, "owner", project="elsewhere", secret=secret)
        in_path = ids & set(_PLACEHOLDER.findall(urlsplit(visit.path).path))
        assert outcome(response) in ([404] if in_path else [200, 400, 404]), "with ids from another project"
        assert not wrote


def routes(patterns, prefix=""):
    for pattern in patterns:
        route = prefix + str(pattern.pattern).removeprefix("^")
        if isinstance(pattern, URLResolver):
            yield from routes(pattern.url_patterns, route)
        else:
            yield from ((method, route) for method in methods(pattern.callback))


def methods(view):
    """An API route is listed once for each of its methods."""
    return getattr(view, "initkwargs", {}).get("endpoints") or [None]


@pytest.mark.django_db
def test_every_route_is_listed(world):
    listed = set()
    for area, visit in VISITS:
        with worlds.undone():
            found = resolve(urlsplit(Places(world, area).fill(visit.path)).path)
        listed |= {(None, found.route), (visit.method, found.route)}
    unlisted = sorted(f"{method or ''} /{route}" for method, route in set(routes(get_resolver().url_patterns)) - listed)
    assert not unlisted, "List these in tests/auditor/routes/:\n" + "\n".join(unlisted)
