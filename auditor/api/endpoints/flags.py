"""Flags and their discussion."""

from django.http import StreamingHttpResponse

from auditor import spreadsheets, summaries
from auditor.api.calls import Call
from auditor.api.routing import get, post, put
from auditor.filters import FlagFilter
from casebase import flags
from casebase.access import Right
from casebase.models import Decision, Flag, FlagState
from casetrace.api.decisions import Assignment, CommentSummary, FlagStateChange, FlagSummary, NewComment, NewFlag
from casetrace.api.envelopes import Page


@post("projects/{project}/decisions/{decision}/flags/", Right.REVIEW, status=201)
def flag_decision(call: Call, decision: Decision, body: NewFlag) -> FlagSummary:
    """Flag a decision as unwarranted."""
    return summaries.of_flag(flags.flag_decision(decision, by=call.user, expected=body.expected, reason=body.reason))


@get("projects/{project}/flags/", Right.READ, filters=FlagFilter)
def list_flags(call: Call) -> Page[FlagSummary]:
    """List flags."""
    return call.page(call.visible(Flag).select_related("reason", "assignee", "author"), summaries.of_flag)


@get("projects/{project}/flags.csv", Right.READ, filters=FlagFilter, produces="text/csv")
def export_flags(call: Call) -> StreamingHttpResponse:
    """Download the list of flags."""
    return spreadsheets.flags_csv(call.filtered(call.visible(Flag)))


@get("projects/{project}/flags/{flag}/", Right.READ)
def get_flag(call: Call, flag: Flag) -> FlagSummary:
    """Get a flag."""
    return summaries.of_flag(flag)


@put("projects/{project}/flags/{flag}/state/", Right.REVIEW)
def set_flag_state(call: Call, flag: Flag, body: FlagStateChange) -> FlagSummary:
    """Uphold, dismiss or reopen a flag. It is remedied by promoting the run that fixes it."""
    return summaries.of_flag(flags.set_flag_state(flag, FlagState(body.state), by=call.user))


@put("projects/{project}/flags/{flag}/assignee/", Right.REVIEW)
def assign_flag(call: Call, flag: Flag, body: Assignment) -> FlagSummary:
    """Assign a flag to someone who can review."""
    assignee = None if body.assignee is None else call.member(body.assignee).user
    return summaries.of_flag(flags.assign_flag(flag, assignee, by=call.user))


@get("projects/{project}/flags/{flag}/comments/", Right.READ)
def list_comments(call: Call, flag: Flag) -> Page[CommentSummary]:
    """Read a flag's discussion, oldest first."""
    return call.page(flag.comments.select_related("note", "author").order_by("id"), summaries.of_comment)


@post("projects/{project}/flags/{flag}/comments/", Right.REVIEW, status=201)
def add_comment(call: Call, flag: Flag, body: NewComment) -> CommentSummary:
    """Add to a flag's discussion."""
    return summaries.of_comment(flags.comment_on(flag, body.text, by=call.user))
