"""Asking for decisions to be computed again, and keeping what came of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

import msgspec
from django.db import transaction

from casebase import analyses, decisions, jobs
from casebase.access import Actor, Right, require
from casebase.models import Analysis, Decision, Job
from casetrace.evidence.replays import Replay


@dataclass(frozen=True)
class ReplayOrder(jobs.Order):
    """Its result is {"replays": [Replay]}, in the order of the decisions."""

    kind = "replay"
    decisions: tuple[UUID, ...]


def start_replay(chosen: Sequence[Decision], *, by: Actor) -> Job:
    """The decisions are of one project."""
    require(by, Right.READ, chosen[0].project)
    for decision in chosen:
        if not decision.input.erased:
            decisions.explanation_of(decision)
    return jobs.enqueue_once(chosen[0].project, ReplayOrder(tuple(decision.id for decision in chosen)), by=by)


@transaction.atomic
def add_replays(replayed: Sequence[Decision], replays: Sequence[Replay], *, by: Actor) -> None:
    for decision, replay in zip(replayed, replays, strict=True):
        analyses.add_analysis(decision.run, ReplayOrder.kind, {}, replay, by=by, decision=decision)


def results_of(job: Job) -> list[Replay]:
    return msgspec.convert(job.result["replays"], list[Replay])


def latest_job(decision: Decision) -> Job | None:
    return Job.objects.filter(makes=jobs.name_of(ReplayOrder((decision.id,)))).order_by("id").last()


def latest(decision: Decision) -> Analysis | None:
    """Its result is a Replay."""
    return decision.analyses.filter(kind=ReplayOrder.kind).order_by("id").last()
