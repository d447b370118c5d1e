from dataclasses import replace

import pytest
from django.conf import settings

from casebase import jobs, runs
from casebase.access import Conflict
from casebase.leases import Lease
from casebase.models import Checkpoint, Job, Run
from casetrace.errors import Refused
from casetrace.recipes import DecisionRule
from tests.conftest import finish
from workers.execution import execute


def weights(run):
    return [checkpoint.weights for checkpoint in run.checkpoints.all()]


def stored_files(project):
    return {path for path in (settings.MEDIA_ROOT / "projects" / str(project.pk)).rglob("*") if path.is_file()}


def start(audit, name):
    return runs.start_training(audit.dataset, name, audit.architecture, audit.recipe, DecisionRule(), by=None)


def test_an_interrupted_training_carries_on_from_its_last_epoch_to_the_same_weights(shapes):
    def die_late(step, done, total):
        if done > 0.6 * total:
            raise KeyboardInterrupt

    job = start(shapes, "interrupted")
    lease = Lease.claim(Job.objects.filter(pk=job.pk))
    lease.watch = die_late
    with pytest.raises(KeyboardInterrupt):
        execute(lease)
    lease.release()
    jobs.sweep()
    reports = []
    finish(job, lambda step, done, total: reports.append(done / total))
    assert 0.5 < reports[0] < 0.6
    assert weights(Run.objects.get(name="interrupted")) == weights(shapes.run)


def test_a_training_that_diverges_leaves_nothing_and_frees_its_name(loans):
    before = loans.dataset and stored_files(loans.project)
    with pytest.raises(Refused, match="diverged"):
        loans.train("wild", replace(loans.recipe, optimiser="sgd", lr=1e30))
    assert (Run.objects.count(), Checkpoint.objects.count(), stored_files(loans.project)) == (0, 0, before)
    assert loans.train("wild").checkpoints.count() == 4


def test_a_name_is_taken_from_the_moment_a_training_is_asked_for(loans):
    job = start(loans, "twice")
    with pytest.raises(Conflict, match="being made"):
        start(loans, "twice")
    finish(job)
    with pytest.raises(Conflict, match="already taken"):
        start(loans, "twice")


def test_a_threshold_is_the_run_s_decision_rule(loans):
    def refusals(run):
        return sum(decision.explanation.prediction == "refuse" for decision in loans.decide(run))

    assert refusals(loans.train("strict", rule=DecisionRule(0.001))) > refusals(loans.run)
