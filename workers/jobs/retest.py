"""Test an explanation: does the decision hold when the network learns from its explainer set alone?"""

from casebase.analyses import RetestOrder
from casebase.leases import Lease
from casebase.models import Decision
from casetrace.remedies.retests import retest_explanation
from workers.findings import conclude
from workers.loading import load
from workers.sets import Sets
from workers.training import recipe_of, retrain


def run(lease: Lease) -> None:
    decision = Decision.objects.get(pk=lease.order(RetestOrder).decision)
    loaded = load(decision.run_id)
    sets = Sets(loaded, decision)
    result = retest_explanation(
        loaded.history,
        loaded.training,
        loaded.queries([decision]),
        sets.members("longitudinal"),
        sets.members("negative"),
        lambda edits, seed: retrain(loaded, edits, seed, lease.progress).history,
        recipe_of(loaded).seed,
    )
    conclude(lease, loaded.run, result, decision=decision)
