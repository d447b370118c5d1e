"""Train a remedy's child run: the parent's recipe, seed and batch order, on the edited data."""

from django.db import transaction

from casebase import remedies
from casebase.leases import Lease
from casebase.models import Remedy
from workers.loading import LoadedRun
from workers.training import draft_of, train_resumably


def run(lease: Lease) -> None:
    remedy = Remedy.objects.get(pk=lease.order(remedies.ChildOrder).remedy)
    loaded = LoadedRun(remedies.child_of(remedy))
    draft = draft_of(loaded, train_resumably(lease, loaded), lease.progress)
    with transaction.atomic():
        remedies.add_child(remedy, draft, by=lease.job.author)
        lease.finish({"run": remedy.name})
