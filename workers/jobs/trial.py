"""Retrain a run once, as evidence for a remedy's verdict."""

from django.db import transaction

from casebase import remedies
from casebase.leases import Lease
from workers.loading import load
from workers.training import put_weights, train_resumably


def run(lease: Lease) -> None:
    order = lease.order(remedies.TrialOrder)
    if remedies.find_trial(order):
        lease.finish()
        return
    loaded = load(order.run)
    weights = put_weights(loaded, train_resumably(lease, loaded, order.edits, order.seed).history.weights[-1])
    with transaction.atomic():
        remedies.add_trial(loaded.run, order, weights, by=lease.job.author)
        lease.finish()
