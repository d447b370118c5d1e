"""What the cards on evidence show, on the pages of decisions, instances and runs."""

from django import template
from django.db.models import QuerySet

from auditor.evidence import of_erasure
from casebase import erasure, replays
from casebase.models import Analysis, Dataset, Decision, Erasure, Job, Run
from casetrace.api.evidence import ErasureSummary

register = template.Library()


@register.filter
def latest_replay(decision: Decision) -> Analysis | None:
    return replays.latest(decision)


@register.filter
def replay_job(decision: Decision) -> Job | None:
    return replays.latest_job(decision)


@register.filter
def erasure_of(dataset: Dataset, row: int) -> ErasureSummary | None:
    found = dataset.erasures.filter(row=row).first()
    return of_erasure(found) if found else None


@register.filter
def learnt_from(run: Run) -> QuerySet[Erasure]:
    return erasure.learnt_from(run)


@register.filter
def retrained(run: Run) -> list[Run]:
    """Its children on the same version that learnt from no erased instance."""
    return [child for child in run.children.filter(version=run.version_id) if not erasure.learnt_from(child).exists()]
