"""Rank likely label errors."""

from casebase.analyses import SuspectsOrder
from casebase.leases import Lease
from casetrace.causes.suspects import suspects
from workers.findings import conclude
from workers.loading import load


def run(lease: Lease) -> None:
    order = lease.order(SuspectsOrder)
    loaded = load(order.run)
    conclude(lease, loaded.run, suspects(loaded.history, loaded.training, order.top, lease.progress))
