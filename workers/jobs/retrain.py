"""Train a run again, without the instances that have been erased since."""

from django.db import transaction

from casebase import runs
from casebase.erasure.retraining import RetrainOrder
from casebase.leases import Lease
from casebase.models import Run, plain
from casetrace.data.encoding import Encoding
from workers.loading import LoadedRun
from workers.training import draft_of, train_resumably


def run(lease: Lease) -> None:
    order = lease.order(RetrainOrder)
    parent = Run.objects.get(pk=order.run)
    loaded = LoadedRun(runs.child_of(parent, order.name, parent.version))
    # The old encoding's means include the erased values, but a user's own network is built for its width.
    if parent.factory_id is None:
        loaded.run.encoding_json = plain(Encoding.fit(loaded.instances, loaded.training.rows))
    draft = draft_of(loaded, train_resumably(lease, loaded), lease.progress)
    with transaction.atomic():
        runs.add_run(draft, by=lease.job.author)
        lease.finish({"run": order.name})
