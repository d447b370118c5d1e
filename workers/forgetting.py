"""Making a long-lived process, busy or idle, let go of what has been erased."""

import gc
import logging
import threading
import time
from collections.abc import Callable
from typing import NoReturn

from django.db import connection
from django.db.models import Count

from casebase import files
from casebase.models import Erasure

CACHES: list[Callable[[], object]] = []
"""Each empties something that this process keeps in memory."""

_SECONDS = 2

logger = logging.getLogger(__name__)


def forget() -> None:
    for empty in CACHES:
        empty()
    gc.collect()
    files.prune_copies()


def watch() -> None:
    threading.Thread(target=_watch, daemon=True).start()


def _watch() -> NoReturn:
    seen, again = None, False
    while True:
        try:
            now = Erasure.objects.filter(dataset__isnull=False).aggregate(Count("id"), Count("purged"))
            # Twice, since files are deleted just after the erasure shows.
            if now != seen or again:
                forget()
            seen, again = now, now != seen
        except Exception as error:
            logger.debug("Erasures cannot be looked for: %s", error)
            connection.close()
        time.sleep(_SECONDS)
