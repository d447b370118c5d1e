"""Measure a run's accuracy, and how faithful and steady its explanations are."""

from casebase import names, uploads
from casebase.analyses import EvaluationOrder
from casebase.leases import Lease
from casetrace.data.readers import read_inputs
from casetrace.evaluation import evaluate
from workers.findings import conclude
from workers.loading import load


def run(lease: Lease) -> None:
    order = lease.order(EvaluationOrder)
    loaded = load(order.run)
    upload = names.by_id(lease.job.project.uploads.all(), order.upload) if order.upload else None
    if upload:
        reading = read_inputs(uploads.path_of(upload), loaded.dataset.schema, labelled=True, name=upload.name)
        test = loaded.labelled(reading.instances)
    else:
        test = loaded.validation
    conclude(lease, loaded.run, evaluate(loaded.explainer, test, order.weightings, lease.progress))
    if upload:
        uploads.discard(upload)
