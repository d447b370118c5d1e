"""Show what an import would read."""

from casebase import names, uploads
from casebase.datasets import PreviewOrder
from casebase.leases import Lease
from casetrace.data.previews import preview
from casetrace.data.readers import read_dataset


def run(lease: Lease) -> None:
    order = lease.order(PreviewOrder)
    upload = names.by_id(lease.job.project.uploads.all(), order.upload)
    lease.finish(preview(read_dataset(uploads.path_of(upload), order.options, name=upload.name)))
