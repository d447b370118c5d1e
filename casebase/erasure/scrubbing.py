"""Getting overwritten values out of the database's own files, where both databases leave them for a while."""

import logging
import time

from django.db import OperationalError, connection, transaction
from django.db.backends.utils import CursorWrapper
from django.db.models import Model

from casebase.ledger import triggers
from casebase.models import Dataset, Input, Job, Note, Remedy, Run

_QUOTING: dict[type[Model], tuple[str, ...]] = {
    Input: ("reference", "values"),
    Note: ("text",),
    Job: ("result", "error"),
    Dataset: ("notes",),
    Run: ("encoding_json",),
    Remedy: ("evidence_json",),
}
"""The columns that an erasure overwrites."""
_PATIENCE = 1.0
"""Seconds to wait for readers. Writers queue up behind us meanwhile."""

logger = logging.getLogger(__name__)


def scrub(*, inputs: bool) -> bool:
    """Return False if it has to be tried again, because someone is still reading the database as it was."""
    tables = [model._meta.db_table for model in _QUOTING if inputs or model is not Input]
    try:
        with connection.cursor() as cursor:
            return (_scrub_postgres if connection.vendor == "postgresql" else _scrub_sqlite)(cursor, tables)
    except OperationalError as error:
        logger.warning("The database cannot be scrubbed yet: %s", error)
        return False


def _scrub_sqlite(cursor: CursorWrapper, tables: list[str]) -> bool:
    """secure_delete zeroes a row, but not the stale copy left where a page was rearranged. It does zero freed pages.

    VACUUM would do too, but rewrites the explanations as well, which are most of the database.
    """
    if not _empty_log(cursor):
        return False
    cursor.execute("PRAGMA secure_delete = ON")
    with connection.constraint_checks_disabled(), transaction.atomic(), triggers.lifted():
        for table in tables:
            cursor.execute(f"CREATE TABLE scrubbed AS SELECT * FROM {table}")
            cursor.execute(f"DELETE FROM {table}")
            cursor.execute(f"INSERT INTO {table} SELECT * FROM scrubbed")
            cursor.execute("DROP TABLE scrubbed")
    return _empty_log(cursor)


def _empty_log(cursor: CursorWrapper) -> bool:
    (usual,) = cursor.execute("PRAGMA busy_timeout").fetchone()
    cursor.execute(f"PRAGMA busy_timeout = {_PATIENCE * 1000:.0f}")
    try:
        busy, *_ = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    finally:
        cursor.execute(f"PRAGMA busy_timeout = {usual}")
    return not busy


def _scrub_postgres(cursor: CursorWrapper, tables: list[str]) -> bool:
    """A plain VACUUM frees a dead row's space and leaves its bytes."""
    if not _outlive_older_transactions(cursor):
        return False
    cursor.execute(f"SET lock_timeout = '{_PATIENCE}s'")
    try:
        cursor.execute(f"VACUUM FULL {', '.join(tables)}")
    finally:
        cursor.execute("RESET lock_timeout")
    return True


def _outlive_older_transactions(cursor: CursorWrapper) -> bool:
    """PostgreSQL keeps, even in a rewritten table, every row that a transaction might still see."""
    cursor.execute("SELECT xid(pg_current_xact_id())")
    (now,) = cursor.fetchone()
    deadline = time.monotonic() + _PATIENCE
    while time.monotonic() < deadline:
        cursor.execute(
            """SELECT 1 FROM pg_stat_activity WHERE (datname = current_database() OR datname IS NULL)
            AND greatest(age(backend_xmin), age(backend_xid)) > age(%s::xid)""",
            [now],
        )
        if cursor.fetchone() is None:
            return True
        time.sleep(0.05)
    return False


def keep_out_of_statistics(**_: object) -> None:
    """Runs after every migration. PostgreSQL's planner would otherwise keep samples of these columns."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            for model, columns in _QUOTING.items():
                changes = ", ".join(f'ALTER "{column}" SET STATISTICS 0' for column in columns)
                cursor.execute(f"ALTER TABLE IF EXISTS {model._meta.db_table} {changes}")
