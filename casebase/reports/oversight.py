"""Flags, remedies and the instances behind them, as the ledger shows them at a period's end.

A report that is made late, after downtime, therefore says what one made on time would have said.
"""

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from statistics import median
from uuid import UUID

import msgspec
from django.db.models import QuerySet

from casebase.access import actor_name
from casebase.models import Entry, Evidence, FlagState, Project, Promotion, Remedy
from casebase.reports.content import (
    LISTED,
    Approval,
    Cause,
    Causes,
    Flags,
    OpenFlag,
    Period,
    Remedies,
    RemedyLine,
    Waits,
)
from casebase.reports.history import forced_among, promotions_until
from casetrace.api.analyses import TraceResult
from casetrace.recipes import Edits

_STATES = {
    "flag.raised": FlagState.OPEN,
    "flag.reopened": FlagState.OPEN,
    "flag.upheld": FlagState.UPHELD,
    "flag.dismissed": FlagState.DISMISSED,
    "flag.remedied": FlagState.REMEDIED,
}
_CLOSED = (FlagState.DISMISSED, FlagState.REMEDIED)
_CAUSES = 10


@dataclass(frozen=True, slots=True)
class _Life:
    """One flag, up to the period's end."""

    flag: UUID
    states: list[tuple[datetime, FlagState]]
    assignee: str

    @property
    def raised(self) -> datetime:
        return self.states[0][0]

    @property
    def changed(self) -> datetime:
        return self.states[-1][0]

    @property
    def state(self) -> FlagState:
        return self.states[-1][1]


def _entries(records: QuerySet[Evidence], period: Period) -> QuerySet[Entry]:
    return Entry.objects.filter(subject__in=records.values("id"), at__lt=period.end)


def _lives(project: Project, period: Period) -> Iterator[_Life]:
    entries = _entries(project.flag_set.all(), period).order_by("subject", "id")
    for flag, rows in groupby(entries.values_list("subject", "at", "action", "detail").iterator(), lambda row: row[0]):
        history = list(rows)
        states = [(at, _STATES[action]) for _, at, action, _ in history if action in _STATES]
        assignees = [detail["assignee"] for *_, action, detail in history if action == "flag.assigned"]
        if states:
            yield _Life(flag, states, assignees[-1] if assignees else "")


def flags_in(project: Project, period: Period) -> tuple[Flags, set[UUID]]:
    """Also return the upheld flags: those that await a remedy, and those that were remedied in the period."""
    counts: Counter[str] = Counter()
    to_review, to_close, unclosed, upheld = [], [], [], set()
    for life in _lives(project, period):
        counts["raised"] += life.raised >= period.start
        counts["before"] += period.before <= life.raised < period.start
        counts.update({state for at, state in life.states if at >= period.start})
        if len(life.states) > 1 and life.states[1][0] >= period.start:
            to_review.append((life.states[1][0] - life.raised).total_seconds())
        if life.state not in _CLOSED:
            unclosed.append(OpenFlag(life.flag, life.raised, life.state.value, life.assignee))
        elif life.changed >= period.start:
            to_close.append((life.changed - life.raised).total_seconds())
        if life.state == FlagState.UPHELD or (life.state == FlagState.REMEDIED and life.changed >= period.start):
            upheld.add(life.flag)
    waiting = Counter(flag.state for flag in unclosed)
    return Flags(
        raised=counts["raised"],
        raised_before=counts["before"],
        upheld=counts[FlagState.UPHELD],
        dismissed=counts[FlagState.DISMISSED],
        remedied=counts[FlagState.REMEDIED],
        to_review=_waits(to_review),
        to_close=_waits(to_close),
        awaiting_review=waiting[FlagState.OPEN],
        awaiting_remedy=waiting[FlagState.UPHELD],
        oldest=tuple(heapq.nsmallest(LISTED, unclosed, key=lambda flag: flag.raised)),
    ), upheld


def _waits(seconds: Sequence[float]) -> Waits | None:
    return Waits(len(seconds), median(seconds), max(seconds)) if seconds else None


def remedies_in(project: Project, period: Period) -> Remedies:
    promotions = promotions_until(project, period)
    recent = [one for one in promotions if one.created >= period.start]
    switched = {one.previous_id if one.rollback else one.run_id for one in recent} - {None}
    entries = _entries(project.remedy_set.all(), period)
    worked_on = project.remedy_set.filter(id__in=entries.filter(at__gte=period.start).values("subject"))
    judged = set(entries.filter(action="remedy.judged").values_list("subject", flat=True))
    planned = set(entries.filter(action__in=("remedy.planned", "remedy.launched")).values_list("subject", flat=True))
    remedies = (worked_on | project.remedy_set.filter(child__in=switched)).select_related("run", "author")
    lines = [
        _line(remedy, remedy.id in planned | judged, remedy.id in judged, _approval(remedy, promotions))
        for remedy in remedies.order_by("id").iterator(20)
    ]
    return Remedies(
        count=len(lines),
        verdicts=dict(Counter(line.verdict for line in lines if line.verdict)),
        approved=sum(line.approval is not None and line.approval.at >= period.start for line in lines),
        latest=tuple(lines[-LISTED:]),
    )


def _line(remedy: Remedy, planned: bool, judged: bool, approval: Approval | None) -> RemedyLine:
    """A verdict's reasons are left out, since they can quote the name of a small group."""
    plan, evidence = remedy.plan if planned else None, remedy.evidence if judged else None
    edits = plan.edits if plan else Edits()
    overall = next((one for one in evidence.verdict.accuracy if one.scope == "overall"), None) if evidence else None
    return RemedyLine(
        remedy=remedy.id,
        name=remedy.name,
        run=remedy.run.name,
        proposed_by=actor_name(remedy.author),
        flags=len(remedy.flag_ids),
        removed=len(edits.removed),
        relabelled=len(edits.relabelled),
        verdict=remedy.verdict if judged else None,
        accuracy_before=overall.before if overall else None,
        accuracy_after=overall.after if overall else None,
        approval=approval,
    )


def _approval(remedy: Remedy, promotions: Sequence[Promotion]) -> Approval | None:
    own = [place for place, one in enumerate(promotions) if one.run_id == remedy.child_id and not one.rollback]
    if not own:
        return None
    latest = promotions[own[-1]]
    undone = any(one.rollback and one.previous_id == remedy.child_id for one in promotions[own[-1] :])
    return Approval(
        actor_name(latest.author), latest.created, latest.self_approved, bool(forced_among([latest])), undone
    )


def causes_of(project: Project, period: Period, upheld: set[UUID]) -> Causes:
    """Rank by traces. Nearest neighbours are all there is to go by for flags that nobody traced."""
    traced: Counter[tuple[str, int]] = Counter()
    nearest: Counter[tuple[str, int]] = Counter()
    places: Counter[tuple[str, int]] = Counter()
    untraced = set(map(str, upheld))
    traces = project.analysis_set.filter(kind="trace", created__lt=period.end).select_related("run__version__dataset")
    for trace in traces.order_by("-id").iterator(20):
        if flags := untraced.intersection(trace.parameters["flags"]):
            untraced -= flags
            result = msgspec.convert(trace.result, TraceResult)
            for place, instance in enumerate(result.instances[: result.leading]):
                traced[str(trace.run.dataset.name), instance.row] += len(flags)
                places[str(trace.run.dataset.name), instance.row] += place * len(flags)
    cited = project.flag_set.values_list("id", "decision__run__version__dataset__name", "decision__explanation__cited")
    for flag, dataset, rows in cited.iterator():
        if flag in upheld:
            for place, row in enumerate(map(int, rows.split())):
                nearest[key := (str(dataset), row)] += 1
                places[key] += 0 if traced[key] else place
    times = dict(nearest) | traced
    top = heapq.nsmallest(_CAUSES, times, key=lambda key: (key not in traced, -times[key], places[key], key))
    edits = _live_edits(project, period)
    causes = tuple(Cause(*key, traced[key], nearest[key], edits.get(key)) for key in top)
    return Causes(len(upheld), len(upheld) - len(untraced), causes)


def _live_edits(project: Project, period: Period) -> dict[tuple[str, int], str]:
    if not (promotions := promotions_until(project, period)):
        return {}
    run = promotions[-1].run
    edits = run.version.all_edits
    by_row = dict.fromkeys(edits.relabelled, "relabelled") | dict.fromkeys(edits.removed, "removed")
    return {(str(run.dataset.name), row): edit for row, edit in by_row.items()}
