"""Transactions of special kinds. On SQLite every transaction that writes already has the database to itself."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

from django.db import connection, transaction
from django.db.models import Model


def lock_table(model: type[Model], mode: Literal["EXCLUSIVE", "ROW EXCLUSIVE"] = "EXCLUSIVE") -> None:
    """Keep other writers out until the transaction ends or, with ROW EXCLUSIVE, only those who would do that."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(f"LOCK TABLE {model._meta.db_table} IN {mode} MODE")


@contextmanager
def snapshot() -> Iterator[None]:
    """Read the database as it is now, for as long as it takes, and hold up no writer."""
    if connection.in_atomic_block:
        yield
    elif connection.vendor == "postgresql":
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield
    else:
        sqlite: Any = connection
        sqlite.ensure_connection()
        usual, sqlite.transaction_mode = sqlite.transaction_mode, "DEFERRED"
        try:
            with transaction.atomic():
                yield
        finally:
            sqlite.transaction_mode = usual
