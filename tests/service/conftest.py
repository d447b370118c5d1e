import pytest

from tests.service.stack import program


def needs(*programs):
    if missing := [name for name in programs if not program(name)]:
        pytest.skip(f"{', '.join(missing)} must be installed")


def needs_servers():
    needs("initdb", "postgres", "pg_isready", "redis-server")
