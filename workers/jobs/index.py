"""Build the indexes that one weighting needs."""

from casebase.indexes import IndexOrder
from casebase.leases import Lease
from casetrace.explanations import ExplainOptions
from workers.loading import load


def run(lease: Lease) -> None:
    order = lease.order(IndexOrder)
    load(order.run).explainer.prepare(ExplainOptions(weighting=order.weighting, layer=order.layer), lease.progress)
    lease.finish()
