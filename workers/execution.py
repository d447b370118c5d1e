"""Running one job. Celery, the embedded runner and a waiting command all come through here."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module

from django.db import DatabaseError, InterfaceError, OperationalError, connection

from casebase import jobs
from casebase.leases import Lease, LeaseLost, Suspended
from casetrace.errors import Refused
from workers.memory import keep_freed_memory

logger = logging.getLogger(__name__)


def execute(lease: Lease) -> None:
    """Call `workers.jobs.<kind>.run`, which ends the lease. Its module, and so torch, is imported only now."""
    keep_freed_memory()
    job, started = lease.job, time.monotonic()
    context = {"job": str(job.id), "kind": job.kind}
    with suppress(LeaseLost, Suspended), _renewing(lease):
        try:
            import_module(f"workers.jobs.{job.kind}").run(lease)
            logger.info("Job done", extra=context | {"seconds": round(time.monotonic() - started, 3)})
        except (LeaseLost, Suspended):
            raise
        except Refused as error:
            lease.fail(str(error), refused=True)
        except Exception as error:
            logger.exception("Job failed", extra=context)
            _give_up_or_wait(lease, error)


def _give_up_or_wait(lease: Lease, error: Exception) -> None:
    """Sit out a database's outage. Decisions that were accepted sit out a full disk too, however long it takes."""
    message, owed = f"{type(error).__name__}: {error}", lease.job.kind == "explain"
    if isinstance(error, OperationalError | InterfaceError) or (owed and isinstance(error, OSError)):
        connection.close()
        lease.stumble(message, counts=not owed)
    else:
        lease.fail(message, refused=False)


@contextmanager
def _renewing(lease: Lease) -> Iterator[None]:
    """Hold the lease through steps that report no progress."""
    ended = threading.Event()

    def renew() -> None:
        with suppress(LeaseLost):
            while not ended.wait(jobs.lease_time().total_seconds() / 4):
                with suppress(DatabaseError, InterfaceError):
                    lease.renew()
                connection.close()
        connection.close()

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
