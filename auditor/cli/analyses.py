"""Commands that study a run."""

from contextlib import nullcontext
from pathlib import Path

import click
import msgspec

from auditor import summaries
from auditor.cli.base import EXISTING, Output, command, share, table, uploaded, wait
from auditor.cli.runs import find_run
from casebase import analyses, names
from casebase.access import OPERATOR
from casebase.models import Project
from casetrace.explanations import WEIGHTINGS, Weighting
from casetrace.measures import Evaluation


@command()
@click.argument("flags", metavar="FLAG...", nargs=-1, required=True)
@click.option("--top", default=100, show_default=True)
@click.option("--run", help="The run to trace.  [default: the one that made the decisions]")
def trace(project: Project, flags: tuple[str, ...], top: int, run: str | None) -> Output:
    """Rank the training instances responsible for flagged decisions."""
    pooled = [names.by_id(project.flag_set.all(), flag) for flag in flags]
    job = analyses.start_trace(pooled, by=OPERATOR, top=top, run=find_run(project, run) if run else None)
    found = summaries.of_analysis(analyses.result_of(wait(job)))
    rows = [(one["row"], one["label"], f"{one['score']:.3f}", " ".join(one["sets"])) for one in found["instances"]]
    related = f"{found['related_count']:,} other decisions rest on the leading {found['leading']:,} instances."
    return Output(
        found, "\n".join([table(("row", "label", "score", "in sets"), rows), found["common"]["summary"], related])
    )


@command()
@click.argument("run")
@click.option("--top", default=100, show_default=True)
def suspects(project: Project, run: str, top: int) -> Output:
    """Rank likely label errors."""
    found = analyses.result_of(wait(analyses.start_suspects(find_run(project, run), by=OPERATOR, top=top)))
    rows = [(one["row"], one["label"], one["suggested"], f"{one['score']:.3f}") for one in found.result]
    return Output(summaries.of_analysis(found), table(("row", "label", "suggested", "score"), rows))


@command()
@click.argument("run")
@click.argument("file", type=EXISTING, required=False)
@click.option("--weighting", type=click.Choice(WEIGHTINGS), multiple=True, help="[default: all]")
def evaluate(project: Project, run: str, file: Path | None, weighting: tuple[Weighting, ...]) -> Output:
    """Measure accuracy, fidelity and agreement on a labelled file, or on the validation set."""
    chosen = find_run(project, run)
    with uploaded(project, file) if file else nullcontext() as upload:
        job = analyses.start_evaluation(chosen, by=OPERATOR, upload=upload, weightings=weighting or WEIGHTINGS)
        found = analyses.result_of(wait(job))
    result = msgspec.convert(found.result, Evaluation)
    lines = [f"Accuracy on {result.instances:,} instances: {share(result.accuracy)}"]
    if result.fidelity:
        lines.append(f"Fidelity: d_L {share(result.fidelity.longitudinal)}, d_SL {share(result.fidelity.strict)}")
    rows = [(name, share(value), share(result.agreement_all_cases[name])) for name, value in result.agreement.items()]
    lines += [table(("weighting", "agreement", "with all cases"), rows), *result.notes.values()]
    return Output(summaries.of_analysis(found), "\n".join(lines))


@command()
@click.argument("decision")
def retest(project: Project, decision: str) -> Output:
    """Train on a decision's explainer set alone, and see whether the decision holds."""
    job = analyses.start_retest(names.by_id(project.decision_set.all(), decision), by=OPERATOR)
    found = analyses.result_of(wait(job))
    return Output(summaries.of_analysis(found), found.result["summary"])
