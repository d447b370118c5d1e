"""A remedy's life: proposed, planned, perhaps edited, retrained and judged."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from uuid import UUID

import msgspec
from django.db import transaction

from casebase import analyses, datasets, jobs, ledger, names, runs
from casebase.access import Actor, Conflict, Right, require
from casebase.flags import run_for
from casebase.models import Flag, Job, Remedy, Run, Trial, Version, plain
from casetrace.api.remedies import RemedyEvidence, RemedyOptions
from casetrace.errors import Refused
from casetrace.recipes import Edits
from casetrace.remedies.results import Plan
from casetrace.remedies.trials import check_edits


@dataclass(frozen=True)
class RemedyOrder(jobs.Order):
    kind = "remedy"
    remedy: UUID
    hold: bool = False
    """Stop once there is a plan, for a person to look at."""


@dataclass(frozen=True)
class ChildOrder(jobs.Order):
    kind = "child"
    remedy: UUID


@dataclass(frozen=True)
class TrialOrder(jobs.Order):
    kind = "trial"
    run: UUID
    seed: int
    edits: Edits

    @property
    def key(self) -> str:
        return hashlib.sha256(msgspec.json.encode(plain([self.seed, self.edits]), order="sorted")).hexdigest()


@transaction.atomic
def propose_remedy(
    flags: Sequence[Flag],
    name: str,
    options: RemedyOptions,
    *,
    by: Actor,
    run: Run | None = None,
    edits: Edits | None = None,
    hold: bool = False,
) -> Remedy:
    """Search for a plan, unless `edits` are one, and carry it out unless it is to be held.

    The plan of a run that Casetrace cannot train is always held, to be exported.
    """
    run = run_for(flags, run)
    require(by, Right.REVIEW, run.project)
    makes = names.reserve(Run, run.project, name)
    ids = sorted({str(flag.id) for flag in flags})
    remedy = Remedy(project=run.project, name=name, run=run, flag_ids=ids, options_json=plain(options))
    hold = hold or run.recipe is None
    if edits is not None:
        remedy.plan_json = plain(_chosen(run, edits))
    if edits is None or not hold:
        remedy.job = jobs.enqueue(run.project, RemedyOrder(remedy.id, hold), by=by, makes=makes)
    return ledger.record("remedy.proposed", remedy, by=by)


@transaction.atomic
def edit_plan(remedy: Remedy, edits: Edits, *, by: Actor) -> Remedy:
    _require_held(remedy, by)
    return set_plan(remedy, _chosen(remedy.run, edits), by=by)


def _chosen(run: Run, edits: Edits) -> Plan:
    check_edits(edits, datasets.labels_in(run.version), run.dataset.schema.classes, runs.training_rows(run))
    return Plan(edits, len(edits), (), "A person chose these instances.")


def set_plan(remedy: Remedy, plan: Plan, *, by: Actor) -> Remedy:
    return ledger.change("remedy.planned", remedy, by=by, detail={"edits": len(plan.edits)}, plan_json=plain(plan))


@transaction.atomic
def launch_remedy(remedy: Remedy, *, by: Actor) -> Job:
    """Carry out a plan that was held."""
    _require_held(remedy, by)
    if remedy.run.recipe is None:
        raise Refused(
            f'"{remedy.run.name}" was imported without a recipe. Export the plan, retrain in your own pipeline, '
            "and import the result against this remedy."
        )
    return _start(remedy, names.reserve(Run, remedy.project, remedy.name), by)


def _start(remedy: Remedy, makes: str, by: Actor) -> Job:
    job = jobs.enqueue(remedy.project, RemedyOrder(remedy.id), by=by, makes=makes)
    ledger.change("remedy.launched", remedy, by=by, job=job)
    return job


def _require_held(remedy: Remedy, by: Actor) -> None:
    require(by, Right.REVIEW, remedy.project)
    names.lock(remedy.project)
    remedy.refresh_from_db()
    if remedy.state != "planned":
        raise Conflict(f"This remedy is {remedy.state}, and only a held plan can be changed or started.")


def edits_of(remedy: Remedy) -> Edits:
    if remedy.plan is None:
        raise Conflict("This remedy has no plan yet.")
    return remedy.plan.edits


def planned_version(remedy: Remedy) -> Version:
    """The dataset version that the plan would make, unsaved."""
    parent = remedy.run.version
    return Version(project=remedy.project, dataset=parent.dataset, parent=parent, edits_json=plain(edits_of(remedy)))


def plan_rows(remedy: Remedy) -> Iterator[tuple[int, int, str]]:
    """Yield (row, weight, label) for every row of the dataset, for a user's own pipeline to train on."""
    version, classes = planned_version(remedy), remedy.run.dataset.schema.classes
    unused = {*runs.held_out_rows(remedy.run).tolist(), *runs.removed_rows(version).tolist()}
    for row, label in enumerate(datasets.labels_in(version).tolist()):
        yield row, int(row not in unused), classes[label]


def child_of(remedy: Remedy) -> Run:
    return runs.child_of(remedy.run, remedy.name, planned_version(remedy))


@transaction.atomic
def add_child(remedy: Remedy, draft: runs.Draft, *, by: Actor) -> Run:
    draft.run.version = datasets.add_version(remedy.run.version, draft.run.version.edits, by=by)
    child = runs.add_run(draft, by=by)
    ledger.change("remedy.retrained", remedy, by=by, child=child)
    return child


@transaction.atomic
def add_own_child(remedy: Remedy, draft: runs.Draft, *, by: Actor) -> Job:
    """Record a child that the user trained in their own pipeline, and have it judged."""
    _require_held(remedy, by)
    if draft.run.version.edits != edits_of(remedy):
        raise Conflict("The plan was edited while its result was being imported.")
    add_child(remedy, draft, by=by)
    return _start(remedy, "", by)


def find_trial(order: TrialOrder) -> Trial | None:
    return Trial.objects.filter(run=order.run, key=order.key).first()


def add_trial(run: Run, order: TrialOrder, weights: str, *, by: Actor) -> Trial:
    trial = Trial(
        project=run.project, run=run, key=order.key, seed=order.seed, edits_json=plain(order.edits), weights=weights
    )
    return ledger.record("trial.added", trial, by=by)


@transaction.atomic
def add_verdict(remedy: Remedy, evidence: RemedyEvidence, traits: analyses.Traits, *, by: Actor) -> Remedy:
    verdict = evidence.verdict.verdict or ""
    return ledger.change(
        "remedy.judged",
        remedy,
        by=by,
        detail={"verdict": verdict},
        verdict=verdict,
        evidence_json=plain(evidence),
        traits=analyses.write_traits(remedy.project, traits),
    )
