"""Commands on datasets."""

from collections.abc import Iterator
from pathlib import Path

import click

from auditor import summaries
from auditor.cli.base import EXISTING, Output, command, subgroup, uploaded, wait
from casebase import datasets
from casebase.access import OPERATOR
from casebase.models import Dataset, Project
from casetrace.data.schema import ReadOptions

group = subgroup("dataset", "Add and list datasets.")


@command(group, creates=True)
@click.argument("file", type=EXISTING)
@click.option("--name", required=True)
@click.option("--label", metavar="COLUMN", help="The column that holds the class.")
@click.option("--id", metavar="COLUMN", help="The column that names each row. The model never sees it.")
@click.option("--ignore", metavar="COLUMN", multiple=True, help="A column to leave out.")
@click.option("--category", metavar="COLUMN", multiple=True, help="A column of codes that are not amounts.")
@click.option("--no-header", is_flag=True, help="The first row is data, and the columns are named 1, 2, ...")
def add(
    project: Project,
    file: Path,
    name: str,
    label: str | None,
    id: str | None,
    ignore: tuple[str, ...],
    category: tuple[str, ...],
    no_header: bool,
) -> Output:
    """Import a table, an npz, or a folder or zip of images."""
    options = ReadOptions(label=label, id=id, ignore=ignore, category=category, header=not no_header)
    with uploaded(project, file) as upload:
        wait(datasets.start_import(upload, name, options, by=OPERATOR))
    return _describe(project.dataset_set.get(name=name))


@command(group, "list")
def list_datasets(project: Project) -> Iterator[Output]:
    """List the project's datasets."""
    return map(_describe, project.dataset_set.exclude(name=None).order_by("id"))


def _describe(dataset: Dataset) -> Output:
    head = f"{dataset.name}: {dataset.size:,} instances in {len(dataset.counts)} classes."
    return Output(summaries.of_dataset(dataset), "\n  ".join([head, *dataset.notes]))
