"""Running one job. Celery, the embedded runner and a waiting command all come through here."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module

from django.db import DatabaseError, InterfaceError, connection

from casebase import jobs
from casebase.leases import Lease, LeaseLost, Suspended
from casetrace.errors import Refused

logger = logging.getLogger(__name__)


def execute(lease: Lease) -> None:
    """Call `workers.jobs.<kind>.run`, which ends the lease. Its module, and so torch, is imported only now."""
    job = lease.job
    with suppress(LeaseLost, Suspended), _renewing(lease):
        try:
            import_module(f"workers.jobs.{job.kind}").run(lease)
        except (LeaseLost, Suspended):
            raise
        except Refused as error:
            lease.fail(str(error), refused=True)
        except Exception as error:
            logger.exception("Job %s (%s) failed", job.id, job.kind)
            lease.fail(f"{type(error).__name__}: {error}", refused=False)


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
