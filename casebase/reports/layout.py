"""A report's sections, in order."""

from collections.abc import Iterator

from casebase.reports import model_sections, review_sections
from casebase.reports.blocks import Block, Layout, Points, Section, Text, figures
from casebase.reports.content import Content
from casebase.reports.words import moment, share_of, span, title_of

_SECTIONS = {
    "Decisions": model_sections.decisions,
    "Decisions by group": model_sections.groups,
    "Explanations and accuracy": model_sections.explanations,
    "Runs and their data": model_sections.runs,
    "Flags": review_sections.flags,
    "Remedies": review_sections.remedies,
    "Instances behind upheld flags": review_sections.causes,
    "Replay": review_sections.replays,
    "The ledger": review_sections.ledger,
}
DISCLAIMER = "This report is supporting evidence. It is not an assessment of compliance with any law."


def lay_out(content: Content) -> Layout:
    """A section that has nothing to say is left out."""
    found, period = content.findings, content.period
    sections = [Section(title, tuple(blocks(found, period))) for title, blocks in _SECTIONS.items()]
    return Layout(
        title="Accountability report",
        subtitle=f"{content.project} · {title_of(period)}",
        footer=f"Casetrace report {content.id}, made {moment(content.made, period.time_zone)}",
        sections=(Section("Summary", tuple(_summary(content))), *(one for one in sections if one.blocks)),
    )


def _summary(content: Content) -> Iterator[Block]:
    found, summary, period = content.findings, content.summary, content.period
    yield figures(
        (found.decisions.count, "decisions"),
        (share_of(found.explanations.explained), "explained"),
        (share_of(found.explanations.accuracy), "right, where known"),
        (found.flags.raised, "flags raised"),
        (found.flags.awaiting_review + found.flags.awaiting_remedy, "flags still open"),
    )
    yield Points("points", summary.points)
    if summary.attention:
        yield Points("attention", summary.attention)
    before = span(period.before, period.start, period.time_zone)
    yield Text("note", f"{summary.scope} The period before is {before}. {DISCLAIMER}")
