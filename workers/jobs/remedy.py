"""Plan a remedy, hand out its retrainings, and judge them."""

from django.db import transaction

from casebase import jobs, remedies
from casebase.leases import Lease
from casebase.models import Remedy
from casetrace.remedies.results import Trial
from casetrace.remedies.trials import list_trials
from workers.findings import traits_of
from workers.judging import weigh
from workers.loading import LoadedRun, load
from workers.planning import find_plan
from workers.training import draft_of


def run(lease: Lease) -> None:
    order, by = lease.order(remedies.RemedyOrder), lease.job.author
    remedy = Remedy.objects.get(pk=order.remedy)
    parent = load(remedy.run_id)
    if remedy.plan is None:
        plan, trained = find_plan(remedy, parent, lease.progress)
        with transaction.atomic():
            remedies.set_plan(remedy, plan, by=by)
            lease.renew()
        if trained and not order.hold:
            draft = draft_of(LoadedRun(remedies.child_of(remedy)), trained, lease.progress)
            with transaction.atomic():
                remedies.add_child(remedy, draft, by=by)
                lease.renew()
    if order.hold:
        lease.finish({"remedy": remedy.id})
        return
    edits = remedies.edits_of(remedy)
    others = _other_trials(remedy, parent)
    orders = [remedies.TrialOrder(remedy.run_id, trial.seed, trial.edits) for trial in others]
    wanted: list[jobs.Order] = [] if remedy.child else [remedies.ChildOrder(remedy.id)]
    for job in lease.gather("Retraining", wanted + [one for one in orders if not remedies.find_trial(one)]):
        jobs.require_done(job)
    remedy.refresh_from_db()
    evidence = weigh(remedy, parent, others, lease.progress)
    traits = traits_of(parent, [*edits.removed, *edits.relabelled])
    with transaction.atomic():
        remedies.add_verdict(remedy, evidence, traits, by=by)
        lease.finish({"remedy": remedy.id})


def _other_trials(remedy: Remedy, parent: LoadedRun) -> tuple[Trial, ...]:
    """All but the child itself. There are none for a run that Casetrace cannot train."""
    if parent.run.recipe is None:
        return ()
    training = parent.training
    edits = remedies.edits_of(remedy)
    return list_trials(edits, training.labels, training.classes, training.rows, parent.run.recipe.seed)[1:]
