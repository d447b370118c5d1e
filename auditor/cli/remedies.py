"""Commands that plan and carry out remedies."""

from pathlib import Path
from typing import get_args

import click

from auditor import summaries
from auditor.cli.base import NEW_FILE, Body, Output, command, share, subgroup, wait
from auditor.cli.runs import find_run
from casebase import exports, names, remedies
from casebase.access import OPERATOR
from casebase.models import Project, Remedy
from casetrace.api.remedies import RemedyOptions, Source
from casetrace.recipes import Edits
from casetrace.remedies.results import Action

group = subgroup("plan", "Show, edit, export and start a remedy's plan.")


def _relabelling(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[int, str]:
    try:
        return {int(row): label for row, label in (pair.split("=", 1) for pair in pairs)}
    except ValueError:
        raise click.BadParameter("give a row and its new label, such as 17=yes.") from None


def _selection(body: Body) -> Body:
    body = click.option("--relabel", metavar="ROW=LABEL", multiple=True, callback=_relabelling)(body)
    return click.option("--remove", metavar="ROW", type=int, multiple=True, help="Choose a row yourself.")(body)


@command()
@click.argument("flags", metavar="FLAG...", nargs=-1, required=True)
@click.option("--name", required=True, help="The child run's name.")
@click.option("--budget", type=int, help="The most instances to edit.")
@click.option("--action", type=click.Choice(get_args(Action)), default="remove", show_default=True)
@click.option("--source", type=click.Choice(get_args(Source)), default="trace", show_default=True)
@_selection
@click.option("--run", help="The run to remedy.  [default: the one that made the decisions]")
@click.option("--hold", is_flag=True, help="Stop at the plan. `casetrace plan` carries on from there.")
def remedy(
    project: Project,
    flags: tuple[str, ...],
    name: str,
    budget: int | None,
    action: Action,
    source: Source,
    remove: tuple[int, ...],
    relabel: dict[int, str],
    run: str | None,
    hold: bool,
) -> Output:
    """Retrain without the cause of flagged decisions, and judge whether that fixed them."""
    proposed = remedies.propose_remedy(
        [names.by_id(project.flag_set.all(), flag) for flag in flags],
        name,
        RemedyOptions(budget, action, source),
        by=OPERATOR,
        run=find_run(project, run) if run else None,
        edits=Edits(remove, relabel) if remove or relabel else None,
        hold=hold,
    )
    if proposed.job:
        wait(proposed.job)
    return describe_remedy(proposed)


def find_remedy(project: Project, name: str) -> Remedy:
    """Take the latest of that name, since one that failed leaves its name free."""
    latest = project.remedy_set.filter(name=name).order_by("-id").values("id")[:1]
    return names.by_name(project.remedy_set.filter(id__in=latest), name)


@command(group)
@click.argument("name")
def show(project: Project, name: str) -> Output:
    """Show a remedy's plan and, once there is one, its verdict."""
    return describe_remedy(find_remedy(project, name))


@command(group)
@click.argument("name")
@_selection
@click.option("--keep", metavar="ROW", type=int, multiple=True, help="Take a row out of the plan.")
def edit(
    project: Project, name: str, remove: tuple[int, ...], relabel: dict[int, str], keep: tuple[int, ...]
) -> Output:
    """Change a plan that is held."""
    held = find_remedy(project, name)
    old, named = remedies.edits_of(held), {*remove, *relabel, *keep}
    removed = (*(row for row in old.removed if row not in named), *remove)
    relabelled = {row: label for row, label in old.relabelled.items() if row not in named} | relabel
    return describe_remedy(remedies.edit_plan(held, Edits(removed, relabelled), by=OPERATOR))


@command(group)
@click.argument("name")
def start(project: Project, name: str) -> Output:
    """Carry out a plan that is held."""
    held = find_remedy(project, name)
    wait(remedies.launch_remedy(held, by=OPERATOR))
    return describe_remedy(held)


@command(group)
@click.argument("name")
@click.option("--out", type=NEW_FILE, required=True)
def export(project: Project, name: str, out: Path) -> Output:
    """Write each row's weight and label as CSV, to retrain in your own pipeline."""
    lines = exports.plan_csv(find_remedy(project, name), by=OPERATOR)
    with out.open("w", encoding="utf-8", newline="") as file:
        file.writelines(lines)
    return Output({"run": name, "file": str(out)}, f"Wrote {out}.")


def describe_remedy(remedy: Remedy) -> Output:
    summary = summaries.of_remedy(Remedy.objects.get(pk=remedy.pk))
    edits = f"{len(summary.removed):,} removed and {len(summary.relabelled):,} relabelled"
    lines = [f"{summary.run}: {summary.verdict or summary.state}, with {edits}.", summary.plan]
    if evidence := summary.evidence:
        lines += evidence.verdict.reasons
        lines += [f"Decision {flag.decision}: {flag.before} before, {flag.after} after." for flag in evidence.flags]
        lines.append(f"Accuracy: {share(summary.accuracy.before)} before, {share(summary.accuracy.after)} after.")
        lines.append(f"{evidence.changed:,} of {evidence.decisions:,} recorded decisions change.")
    lines.append(summary.common.summary if summary.common else None)
    return Output(summary, "\n  ".join(filter(None, lines)))
