"""Having an index built elsewhere, so that it never holds up the explanation queue."""

from casebase import indexes, jobs
from casebase.leases import Lease
from casebase.models import Run
from casetrace.explanations import ExplainOptions


def await_index(lease: Lease, run: Run, options: ExplainOptions) -> None:
    """Return once the index is there, suspending the job until then. Refuse if it cannot be built."""
    if not indexes.is_built(run, options):
        (job,) = lease.gather("Indexing", [indexes.IndexOrder(run.id, options.weighting, options.layer)])
        jobs.require_done(job)
