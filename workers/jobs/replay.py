"""Compute decisions again, and record whether they came out the same."""

from django.db import transaction

from casebase import replays
from casebase.leases import Lease
from casebase.models import Decision
from workers.replaying import replay


def run(lease: Lease) -> None:
    ids = lease.order(replays.ReplayOrder).decisions
    known = Decision.objects.select_related("input", "explanation").prefetch_related("run__project").in_bulk(ids)
    decisions = [known[id] for id in ids]
    found = replay(decisions, lease.progress)
    with transaction.atomic():
        lease.finish({"replays": found})
        replays.add_replays(decisions, found, by=lease.job.author)
