import pytest

from tests.auditor import world as worlds


@pytest.fixture(scope="module")
def world(django_db_setup, django_db_blocker, tmp_path_factory):
    """Built once for a module. What each test does to it in the database is undone."""
    with django_db_blocker.unblock(), worlds.undone():
        yield worlds.build(tmp_path_factory.mktemp("world"))
