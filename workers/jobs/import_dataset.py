"""Read an upload into a dataset."""

from django.db import transaction

from casebase import datasets, names, shards, uploads
from casebase.leases import Lease
from casetrace.data.readers import read_dataset


def run(lease: Lease) -> None:
    order, project, by = lease.order(datasets.ImportOrder), lease.job.project, lease.job.author
    upload = names.by_id(project.uploads.all(), order.upload)
    lease.progress("Reading", 0, 1)
    reading = read_dataset(uploads.path_of(upload), order.options, name=upload.name)
    stored = shards.store(project.pk, reading.instances, lease.progress)
    held = None if reading.validation is None else shards.store(project.pk, reading.validation, lease.progress)
    with transaction.atomic():
        validation = datasets.add_dataset(project, None, held, by=by) if held else None
        datasets.add_dataset(project, order.name, stored, by=by, validation=validation, notes=reading.notes)
        lease.finish({"dataset": order.name})
    uploads.discard(upload)
