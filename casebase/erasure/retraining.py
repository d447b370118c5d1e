"""Weights are not erased. A run that learnt from an erased instance is marked, and can be trained again without it."""

from dataclasses import dataclass
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from casebase import jobs, names
from casebase.access import Actor, Conflict, Right, require
from casebase.models import Erasure, Job, Run
from casetrace.errors import Refused


@dataclass(frozen=True)
class RetrainOrder(jobs.Order):
    kind = "retrain"
    run: UUID
    name: str


def learnt_from(run: Run) -> QuerySet[Erasure]:
    """The erasures of instances that the run had been trained on."""
    return Erasure.objects.filter(dataset=run.version.dataset_id, runs__contains=str(run.id)).order_by("row")


@transaction.atomic
def start_retraining(run: Run, name: str, *, by: Actor) -> Job:
    """Train a child with the run's recipe, version and hold-out. No training ever uses an erased instance."""
    require(by, Right.BUILD, run.project)
    if not learnt_from(run).exists():
        raise Conflict(f'"{run.name}" was not trained on any erased instance.')
    if run.recipe is None:
        raise Refused(f'"{run.name}" was imported without a recipe. Retrain it in your own pipeline, and import that.')
    return jobs.enqueue(run.project, RetrainOrder(run.id, name), by=by, makes=names.reserve(Run, run.project, name))
