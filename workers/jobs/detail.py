"""Work out what a decision's page shows beyond the stored explanation."""

from casebase.decisions import DetailOrder
from casebase.leases import Lease
from casebase.models import Decision
from workers.indexing import await_index
from workers.loading import warm


def run(lease: Lease) -> None:
    order = lease.order(DetailOrder)
    decision = Decision.objects.select_related("input").get(pk=order.decision)
    loaded = warm(decision.run_id)
    await_index(lease, loaded.run, order.options)
    lease.finish(loaded.light_explainer.detail(loaded.queries([decision]), order.options))
