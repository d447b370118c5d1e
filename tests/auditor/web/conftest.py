import html
import re

import pytest
from django.test import Client


class Reader(Client):
    """Signed in, and inside the project."""

    def read(self, path, **query):
        """Return what a page says, without its markup."""
        response = self.get(f"/projects/default/{path}", query, follow=True)
        assert response.status_code == 200, words(response)
        return words(response)

    def context(self, path, **query):
        return self.get(f"/projects/default/{path}", query).context

    def send(self, path, **form):
        return self.post(f"/projects/default/{path}", form)

    def refusal(self, path, **form):
        response = self.send(path, **form)
        assert response.status_code in (400, 403, 404, 409)
        return words(response)


def words(response):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", response.content.decode())).split())


@pytest.fixture
def signed_in(member):
    def sign_in(role):
        reader = Reader()
        reader.force_login(member(role))
        return reader

    return sign_in


@pytest.fixture
def owner(signed_in):
    return signed_in("owner")
