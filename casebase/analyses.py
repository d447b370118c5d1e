"""Jobs that study a run, and their results. Each job's result is {"analysis": id}."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

import msgspec
from django.db import transaction
from django.db.models import QuerySet

from casebase import decisions, jobs, ledger, notes
from casebase.access import Actor, Right, require
from casebase.flags import run_for
from casebase.models import Analysis, Decision, Flag, Job, Note, Project, Run, Upload, plain
from casetrace.causes.results import Common
from casetrace.errors import Refused
from casetrace.explanations import WEIGHTINGS, Weighting

MAX_TOP = 10_000


@dataclass(frozen=True)
class TraceOrder(jobs.Order):
    kind = "trace"
    run: UUID
    flags: tuple[UUID, ...]
    top: int


@dataclass(frozen=True)
class Traits:
    common: Common
    picture: bytes | None
    """For images, a PNG of their mean difference from their classes."""


@dataclass(frozen=True)
class SuspectsOrder(jobs.Order):
    """Its result is a list of Suspect."""

    kind = "suspects"
    run: UUID
    top: int


@dataclass(frozen=True)
class EvaluationOrder(jobs.Order):
    """Its result is an Evaluation."""

    kind = "evaluation"
    run: UUID
    upload: UUID | None
    """None for the run's validation set."""
    weightings: tuple[Weighting, ...]


@dataclass(frozen=True)
class RetestOrder(jobs.Order):
    """Its result is an ExplanationTest."""

    kind = "retest"
    decision: UUID


def start_trace(flags: Sequence[Flag], *, by: Actor, top: int = 100, run: Run | None = None) -> Job:
    run = run_for(flags, run)
    require(by, Right.REVIEW, run.project)
    order = TraceOrder(run.id, tuple(sorted({flag.id for flag in flags})), _checked(top))
    return jobs.enqueue_once(run.project, order, by=by)


def start_suspects(run: Run, *, by: Actor, top: int = 100) -> Job:
    require(by, Right.REVIEW, run.project)
    return jobs.enqueue_once(run.project, SuspectsOrder(run.id, _checked(top)), by=by)


def _checked(top: int) -> int:
    if not 1 <= top <= MAX_TOP:
        raise Refused(f"top must be between 1 and {MAX_TOP:,}, not {top}.")
    return top


def start_evaluation(
    run: Run, *, by: Actor, upload: Upload | None = None, weightings: Sequence[Weighting] = WEIGHTINGS
) -> Job:
    require(by, Right.BUILD, run.project)
    if upload is None and run.validation_id is None and run.held_out is None:
        raise Refused(f'"{run.name}" has no validation set. Give a file to evaluate it on.')
    order = EvaluationOrder(run.id, upload.id if upload else None, tuple(weightings))
    return jobs.enqueue_once(run.project, order, by=by)


def start_retest(decision: Decision, *, by: Actor) -> Job:
    """Train on the decision's explainer set alone, and without its positive part."""
    require(by, Right.REVIEW, decision.project)
    result = decisions.explanation_of(decision).result
    if result.longitudinal is None:
        raise Refused(result.note)
    if decision.run.recipe is None:
        raise Refused(f'"{decision.run.name}" was imported without a recipe, so it cannot be trained again.')
    return jobs.enqueue_once(decision.project, RetestOrder(decision.id), by=by)


@transaction.atomic
def add_analysis(
    run: Run,
    kind: str,
    parameters: object,
    result: object,
    *,
    by: Actor,
    decision: Decision | None = None,
    traits: Traits | None = None,
) -> Analysis:
    analysis = Analysis(
        project=run.project,
        run=run,
        kind=kind,
        decision=decision,
        parameters=plain(parameters),
        result=plain(result),
        traits=write_traits(run.project, traits) if traits else None,
    )
    return ledger.record(f"{kind}.recorded", analysis, by=by)


def result_of(job: Job) -> Analysis:
    return Analysis.objects.get(pk=job.result["analysis"])


def traces_of(flag: Flag) -> QuerySet[Analysis]:
    """Newest first."""
    return flag.project.analysis_set.filter(kind="trace", parameters__contains=str(flag.id)).order_by("-id")


def latest(run: Run, kind: str) -> Analysis | None:
    return run.analyses.filter(kind=kind).order_by("id").last()


def write_traits(project: Project, traits: Traits) -> Note:
    return notes.write(project, msgspec.json.encode(traits).decode())


def read_traits(note: Note | None) -> Traits | None:
    return None if note is None or note.erased else msgspec.json.decode(note.text, type=Traits)
