"""Flagging a decision as unwarranted, and discussing the flag."""

from collections.abc import Sequence

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q

from casebase import decisions, ledger, names, notes
from casebase.access import Actor, Conflict, Right, require, rights
from casebase.models import Comment, Decision, Flag, FlagState, Remedy, Review, Run
from casebase.runs import lineage
from casetrace.errors import Refused

MAX_POOLED = 200


@transaction.atomic
def flag_decision(decision: Decision, *, by: Actor, expected: str, reason: str) -> Flag:
    require(by, Right.REVIEW, decision.project)
    decisions.check_label(decision.run, expected)
    if expected == decisions.explanation_of(decision).prediction:
        raise Refused(f'The model already decided "{expected}". Name the label that it should have given.')
    names.lock(decision.project)
    note = notes.write_remark(decision.project, reason, "A reason")
    flag = Flag(project=decision.project, decision=decision, expected=expected, reason=note)
    ledger.change("decision.flagged", decision, by=by, review=Review.FLAGGED)
    return ledger.record("flag.raised", flag, by=by)


@transaction.atomic
def set_flag_state(flag: Flag, state: FlagState, *, by: Actor) -> Flag:
    """Uphold, dismiss or reopen it. A decision whose flags are all dismissed counts as confirmed."""
    require(by, Right.REVIEW, flag.project)
    names.lock(flag.project)
    flag.refresh_from_db()
    if FlagState.REMEDIED in (state, flag.state):
        raise Conflict("A flag is remedied by promoting the run that fixes it, and reopened by rolling that back.")
    if state == flag.state:
        return flag
    ledger.change(f"flag.{'reopened' if state == FlagState.OPEN else state}", flag, by=by, state=state)
    standing = flag.decision.flags.exclude(state=FlagState.DISMISSED).exists()
    review = Review.FLAGGED if standing else Review.CONFIRMED
    if review != flag.decision.review:
        ledger.change(f"decision.{review}", flag.decision, by=by, review=review)
    return flag


def assign_flag(flag: Flag, assignee: User | None, *, by: Actor) -> Flag:
    require(by, Right.REVIEW, flag.project)
    if assignee and Right.REVIEW not in rights(assignee, flag.project):
        raise Refused(f"{assignee.username} cannot review in this project.")
    detail: ledger.Detail = {"assignee": assignee.username if assignee else ""}
    return ledger.change("flag.assigned", flag, by=by, detail=detail, assignee=assignee)


@transaction.atomic
def comment_on(flag: Flag, text: str, *, by: Actor) -> Comment:
    require(by, Right.REVIEW, flag.project)
    note = notes.write_remark(flag.project, text, "A comment")
    return ledger.record("flag.commented", Comment(project=flag.project, flag=flag, note=note), by=by)


def run_for(flags: Sequence[Flag], run: Run | None = None) -> Run:
    """Check that these flags can be pooled, and return the run to study: by default the one that made the decisions."""
    if not 1 <= len(flags) <= MAX_POOLED:
        raise Refused(f"Name between 1 and {MAX_POOLED} flags.")
    made_by = {flag.decision.run for flag in flags}
    if run is None and len(made_by) > 1:
        raise Refused(f"These flags are on different runs ({', '.join(sorted(r.name for r in made_by))}). Name one.")
    run = run or flags[0].decision.run
    for flag in flags:
        if flag.decision.run.dataset != run.dataset:
            raise Refused(f'Flag {flag.id} is about another dataset than "{run.name}" was trained on.')
        if flag.state == FlagState.DISMISSED:
            raise Refused(f"Flag {flag.id} was dismissed. Reopen it first.")
        if flag.decision.input.erased:
            raise Refused(f"The input behind flag {flag.id} has been erased.")
    _refuse_contradictions(flags)
    return run


def _refuse_contradictions(flags: Sequence[Flag]) -> None:
    first: dict[bytes, Flag] = {}
    for flag in flags:
        other = first.setdefault(bytes(flag.decision.input.values), flag)
        if other.expected != flag.expected:
            raise Refused(
                f'Flags {other.id} and {flag.id} contradict each other: they expect "{other.expected}" and '
                f'"{flag.expected}" for the same input. Dismiss one.'
            )


def regression_set(run: Run) -> list[Flag]:
    """The flags that this run must keep fixed: those remedied on its dataset, and those that its ancestors fixed."""
    remedied = Q(state=FlagState.REMEDIED, decision__run__version__dataset=run.dataset)
    flags = Flag.objects.filter(remedied | Q(id__in=fixed_in(run))).exclude(state=FlagState.DISMISSED)
    return [flag for flag in flags.select_related("decision__input").order_by("id") if not flag.decision.input.erased]


def fixed_in(run: Run) -> list[str]:
    """The ids of the flags that the remedies behind this run and its ancestors were shown to fix."""
    return [
        flag
        for remedy in Remedy.objects.filter(child__in=[ancestor.pk for ancestor in lineage(run)])
        if (evidence := remedy.evidence)
        for flag, shown in zip(remedy.flag_ids, evidence.verdict.flags, strict=False)
        if shown.status == "fixed"
    ]
