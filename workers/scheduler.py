"""Chores that recur. Any number of schedulers can run at once, since each chore settles its own races."""

import logging
import time
from collections.abc import Callable
from typing import NoReturn

from django.db import connection

from casebase import jobs, ledger, uploads
from casebase.erasure import purging
from casebase.reports import mail, records

logger = logging.getLogger(__name__)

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


def schedule() -> NoReturn:
    due = dict.fromkeys(CHORES, 0.0)
    while True:
        for chore, seconds in CHORES.items():
            if time.monotonic() >= due[chore]:
                due[chore] = time.monotonic() + seconds
                try:
                    chore()
                except Exception:
                    logger.exception("The chore %s failed, and will be tried again", chore.__name__)
                    connection.close()
        time.sleep(0.25)
