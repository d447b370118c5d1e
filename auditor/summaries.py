"""Records as the JSON that the command line prints and the API returns."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from casebase import analyses
from casebase.models import Analysis, Dataset, Explanation, Flag, Promotion, Remedy, Run, plain
from casebase.models.remedies import RemedyEvidence, RemedyOptions
from casetrace.causes.results import Common
from casetrace.data.schema import Column
from casetrace.recipes import Architecture, DecisionRule, Edits, Recipe


@dataclass(frozen=True)
class DatasetSummary:
    dataset: str | None
    kind: str
    instances: int
    classes: dict[str, int]
    features: tuple[Column, ...]
    shape: tuple[int, ...]
    validation: int
    notes: list[str]
    created: datetime


def of_dataset(dataset: Dataset) -> DatasetSummary:
    schema, held = dataset.schema, dataset.validation.size if dataset.validation else 0
    return DatasetSummary(
        dataset.name,
        schema.kind,
        dataset.size,
        dataset.counts,
        schema.columns,
        schema.shape,
        held,
        dataset.notes,
        dataset.created,
    )


@dataclass(frozen=True)
class RunSummary:
    run: str
    dataset: str | None
    version: int
    parent: str | None
    live: bool
    checkpoints: int
    accuracy: float | None
    architecture: Architecture
    recipe: Recipe | None
    rule: DecisionRule
    notes: list[str]
    """What was matched or skipped in its validation file."""
    created: datetime


def of_run(run: Run) -> RunSummary:
    return RunSummary(
        run=run.name,
        dataset=run.dataset.name,
        version=run.version.number,
        parent=run.parent.name if run.parent else None,
        live=run.project.live_id == run.pk,
        checkpoints=run.checkpoints.count(),
        accuracy=run.accuracy,
        architecture=run.architecture,
        recipe=run.recipe,
        rule=run.rule,
        notes=run.validation.notes if run.validation else [],
        created=run.created,
    )


def of_explanation(explanation: Explanation) -> dict[str, Any]:
    return {"decision": str(explanation.decision_id), **explanation.result_json}


@dataclass(frozen=True)
class FlagSummary:
    flag: UUID
    decision: UUID
    expected: str
    reason: str | None
    """None once erased."""
    state: str
    assignee: str | None
    raised_by: str | None
    created: datetime


def of_flag(flag: Flag) -> FlagSummary:
    return FlagSummary(
        flag=flag.id,
        decision=flag.decision_id,
        expected=flag.expected,
        reason=None if flag.reason.erased else flag.reason.text,
        state=flag.state,
        assignee=flag.assignee.username if flag.assignee else None,
        raised_by=flag.author.username if flag.author else None,
        created=flag.created,
    )


def of_analysis(analysis: Analysis) -> dict[str, Any]:
    """A result that is a list of instances goes under `instances`."""
    result = analysis.result if isinstance(analysis.result, dict) else {_LISTS[analysis.kind]: analysis.result}
    traits = analyses.read_traits(analysis.traits)
    common = {"common": plain(traits.common)} if traits else {}
    return {"analysis": str(analysis.id), "kind": analysis.kind, "run": analysis.run.name, **result, **common}


_LISTS = {"suspects": "instances", "regression": "flags"}


@dataclass(frozen=True)
class Change:
    before: float | None
    after: float | None


@dataclass(frozen=True)
class RemedySummary:
    remedy: UUID
    run: str
    """The child's name."""
    parent: str
    flags: list[str]
    state: str
    job: UUID | None
    options: RemedyOptions
    verdict: str | None
    removed: tuple[int, ...]
    relabelled: tuple[int, ...]
    labels: dict[int, str]
    """The new label of each relabelled row."""
    plan: str | None
    accuracy: Change
    """Of the parent and of the child, on the validation set."""
    evidence: RemedyEvidence | None
    common: Common | None
    created: datetime


def of_remedy(remedy: Remedy) -> RemedySummary:
    plan, traits = remedy.plan, analyses.read_traits(remedy.traits)
    edits = plan.edits if plan else Edits()
    return RemedySummary(
        remedy=remedy.id,
        run=remedy.name,
        parent=remedy.run.name,
        flags=remedy.flag_ids,
        state=remedy.state,
        job=remedy.job_id,
        options=remedy.options,
        verdict=remedy.verdict or None,
        removed=edits.removed,
        relabelled=tuple(edits.relabelled),
        labels=edits.relabelled,
        plan=plan.summary if plan else None,
        accuracy=Change(remedy.run.accuracy, remedy.child.accuracy if remedy.child else None),
        evidence=remedy.evidence,
        common=traits.common if traits else None,
        created=remedy.created,
    )


@dataclass(frozen=True)
class PromotionSummary:
    run: str
    previous: str | None
    rollback: bool
    self_approved: bool
    approved_by: str | None
    created: datetime


def of_promotion(promotion: Promotion) -> PromotionSummary:
    return PromotionSummary(
        run=promotion.run.name,
        previous=promotion.previous.name if promotion.previous else None,
        rollback=promotion.rollback,
        self_approved=promotion.self_approved,
        approved_by=promotion.author.username if promotion.author else None,
        created=promotion.created,
    )
