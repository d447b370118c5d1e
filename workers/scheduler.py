"""Chores that recur. Any number of schedulers can run at once, since each chore settles its own races."""

import logging
import threading
import time
from collections.abc import Callable
from typing import NoReturn

from django.db import connection

from casebase import jobs, ledger, uploads
from casebase.erasure import purging
from casebase.reports import mail, records

logger = logging.getLogger(__name__)

_LONG_WAIT = 10

CHORES: dict[Callable[[], object], float] = {
    jobs.sweep: 1,
    ledger.keep_sealing: 1,
    purging.purge: 10,
    purging.sweep_again: 600,
    records.order_due: 5,
    mail.send_due: 2,
    jobs.clear_scratch: 60,
    jobs.forget_details: 3600,
    uploads.discard_stale: 3600,
}
"""Each with its seconds between runs."""


def schedule() -> None:
    """Run forever. Each chore has a thread, so that a silent mail server cannot hold up the ledger."""
    threads = [threading.Thread(target=_repeat, args=chore, daemon=True) for chore in CHORES.items()]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def _repeat(chore: Callable[[], object], seconds: float) -> NoReturn:
    while True:
        try:
            chore()
        except Exception:
            logger.exception("The chore %s failed, and will be tried again", chore.__name__)
            connection.close()
        if seconds >= _LONG_WAIT:
            connection.close()
        time.sleep(seconds)
