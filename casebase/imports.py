"""Asking for a run that was trained elsewhere to be imported."""

from dataclasses import dataclass

from django.db import transaction

from casebase import datasets, jobs, names
from casebase.access import Actor, Conflict, Right, require
from casebase.models import Job, Project, Remedy, Run, Version
from casetrace.api.imports import RunImport
from casetrace.errors import Refused


@dataclass(frozen=True)
class ImportRunOrder(jobs.Order):
    kind = "import_run"
    asked: RunImport


@transaction.atomic
def start_run_import(project: Project, asked: RunImport, *, by: Actor) -> Job:
    require(by, Right.BUILD, project)
    asked.check()
    for upload in asked.uploads:
        names.by_id(project.uploads.all(), upload)
    if asked.remedy:
        remedy_of(project, asked)
    elif asked.dataset:
        version_of(project, asked)
    elif project.dataset_set.filter(name=asked.name).exists():
        raise Conflict(f'There is already a dataset "{asked.name}". Use it with --dataset, or choose another name.')
    return jobs.enqueue(project, ImportRunOrder(asked), by=by, makes=names.reserve(Run, project, asked.name))


def remedy_of(project: Project, asked: RunImport) -> Remedy | None:
    if asked.remedy is None:
        return None
    remedy = names.by_id(project.remedy_set.all(), asked.remedy)
    if remedy.state != "planned":
        raise Conflict(f"This remedy is {remedy.state}, and only a held plan can take a run of your own.")
    if not (remedy.run.validation_id or remedy.run.held_out):
        raise Refused(
            f'"{remedy.run.name}" has no validation set to judge a remedy on. '
            "Import it again with --validation, and remedy that run."
        )
    if remedy.name != asked.name:
        raise Refused(f'A remedy\'s run takes its name, "{remedy.name}".')
    return remedy


def version_of(project: Project, asked: RunImport) -> Version:
    return datasets.version_numbered(names.by_name(project.dataset_set.all(), asked.dataset or ""), asked.version)
