"""Traces, suspect labels, evaluations and tests of explanations. Each is a job whose result names an analysis."""

from typing import Any

from django.http import HttpResponse, StreamingHttpResponse

from auditor import spreadsheets, summaries
from auditor.api.calls import Call
from auditor.api.routing import get, post
from auditor.filters import AnalysisFilter
from casebase import analyses
from casebase.access import Missing, Right
from casebase.models import Analysis, Decision, Job, Note, Run, Upload
from casetrace.api.analyses import (
    AnalysisSummary,
    EvaluationSummary,
    NewEvaluation,
    NewSuspects,
    NewTrace,
    RegressionSummary,
    RetestSummary,
    SuspectsSummary,
    TraceSummary,
)
from casetrace.api.envelopes import Page

_KINDS = TraceSummary | SuspectsSummary | EvaluationSummary | RetestSummary | RegressionSummary | AnalysisSummary


@post("projects/{project}/traces/", Right.REVIEW)
def start_trace(call: Call, body: NewTrace) -> Job:
    """Rank the training instances responsible for flagged decisions."""
    run = None if body.run is None else call.find(Run, body.run)
    return analyses.start_trace(call.pooled(body.flags), by=call.user, top=body.top, run=run)


@post("projects/{project}/runs/{run}/suspects/", Right.REVIEW)
def start_suspects(call: Call, run: Run, body: NewSuspects) -> Job:
    """Rank likely label errors."""
    return analyses.start_suspects(run, by=call.user, top=body.top)


@post("projects/{project}/runs/{run}/evaluations/", Right.BUILD)
def start_evaluation(call: Call, run: Run, body: NewEvaluation) -> Job:
    """Measure a run's accuracy, and the fidelity and agreement of its explanations."""
    upload = call.find(Upload, body.upload) if body.upload else None
    return analyses.start_evaluation(run, by=call.user, upload=upload, weightings=tuple(dict.fromkeys(body.weightings)))


@post("projects/{project}/decisions/{decision}/retests/", Right.REVIEW)
def start_retest(call: Call, decision: Decision) -> Job:
    """Train on a decision's explainer set alone, and without its positive part, to see whether the decision holds."""
    return analyses.start_retest(decision, by=call.user)


@get("projects/{project}/analyses/", Right.READ, filters=AnalysisFilter)
def list_analyses(call: Call) -> Page[AnalysisSummary]:
    """List analyses, without their results."""
    return call.page(call.visible(Analysis).select_related("run").defer("result"), summaries.heading_of)


@get("projects/{project}/analyses/{analysis}/", Right.READ, returns=_KINDS)
def get_analysis(call: Call, analysis: Analysis) -> dict[str, Any]:
    """Get an analysis with its result, whose fields depend on its `kind`."""
    return summaries.of_analysis(analysis)


@get("projects/{project}/analyses/{analysis}/instances.csv", Right.READ, produces="text/csv")
def export_analysis(call: Call, analysis: Analysis) -> StreamingHttpResponse:
    """Download the instances of a trace, or the suspect labels."""
    return spreadsheets.analysis_csv(analysis)


@get("projects/{project}/analyses/{analysis}/difference.png", Right.READ, produces="image/png")
def get_trace_picture(call: Call, analysis: Analysis) -> HttpResponse:
    """Draw how a trace's leading images differ from their classes, on average."""
    return difference_picture(analysis.traits)


def difference_picture(note: Note | None) -> HttpResponse:
    traits = analyses.read_traits(note)
    if traits is None or traits.picture is None:
        raise Missing("There is no such picture. Only a trace or a judged remedy of images has one.")
    return HttpResponse(traits.picture, "image/png")
