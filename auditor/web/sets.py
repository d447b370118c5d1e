"""A page of one of a decision's explainer sets, with each member's trajectory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from django import forms

from auditor.web import narration, specimens, twins
from auditor.web.pages import Visit, valid
from auditor.web.paging import Page, start_of
from casebase import explainer_sets, indexes
from casebase.models import Decision
from casetrace.errors import Refused
from casetrace.explanations import ExplainerSet
from casetrace.longitudinal.index import Form

FORMS = {"longitudinal": "Positive", "strict": "Strict", "negative": "Negative"}
_SIZE = 10
_PATIENCE = 3


class SetForm(forms.Form):
    form = forms.ChoiceField(choices=FORMS, required=False)
    epsilon = forms.FloatField(min_value=0, max_value=1, required=False)
    label = forms.CharField(required=False, strip=False)


@dataclass(frozen=True)
class Member:
    specimen: specimens.Specimen
    trajectory: Sequence[str]
    distance: float | None


@dataclass(frozen=True)
class ShownSet:
    form: str
    epsilon: float
    label: str
    distance: float
    size: int
    labels: Mapping[str, int]
    page: Page[Member]
    ranked: bool
    caution: str


def recorded(decision: Decision, found: ExplainerSet) -> ShownSet:
    """The head of the positive set is in the explanation, so the first view needs neither a worker nor a ranking."""
    run, head = decision.run, found.top[:_SIZE]
    schema, index = run.dataset.schema, indexes.trajectories(run)
    members = []
    for case, specimen in zip(head, specimens.of_rows(run.version, (case.row for case in head)), strict=True):
        numbers = index.trajectory(case.row) if index else None
        trajectory = [] if numbers is None else [schema.classes[number] for number in numbers]
        members.append(Member(specimen, trajectory, case.distance))
    first, caution = Page(members, 0, len(head), found.size), narration.breadth(found, schema)
    epsilon = decision.explanation.epsilon
    return ShownSet("longitudinal", epsilon, "", found.distance, found.size, found.labels, first, True, caution)


def chosen(request: Visit, decision: Decision) -> ShownSet:
    asked, options = valid(SetForm(request.GET)).cleaned_data, twins.options_for(request, decision)
    form: Form = asked["form"] or "longitudinal"
    label, size = asked["label"], options.top
    if (stored := getattr(decision.explanation.result, form)) is None:
        raise Refused(decision.explanation.result.note)
    epsilon = options.epsilon if asked["epsilon"] is None else asked["epsilon"]
    _, detail = twins.detail_for(request, decision, _PATIENCE)
    start = start_of(request, size)
    found = explainer_sets.page(
        decision, form, epsilon=epsilon, label=label or None, detail=detail, options=options, start=start, limit=size
    )
    shown = specimens.of_rows(decision.run.version, (member.row for member in found.members))
    members = [
        Member(one, member.trajectory, member.distance) for one, member in zip(shown, found.members, strict=True)
    ]
    as_recorded = form != "negative" and epsilon == options.epsilon
    caution = narration.breadth(stored, decision.run.dataset.schema) if as_recorded else ""
    part = Page(members, start, size, found.count)
    return ShownSet(form, epsilon, label, found.distance, found.size, found.labels, part, found.ranked, caution)
