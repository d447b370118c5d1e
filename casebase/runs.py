"""Asking for runs, recording them, and the rows that each was trained on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from uuid import UUID

import numpy as np
from django.db import transaction

from casebase import datasets, files, jobs, ledger, names
from casebase.access import Actor, Right, require
from casebase.models import Analysis, Checkpoint, Dataset, Index, Job, Run, Upload, Version, plain
from casetrace.api.analyses import Recheck
from casetrace.arrays import Integers
from casetrace.recipes import Architecture, DecisionRule, Recipe


@dataclass(frozen=True)
class TrainOrder(jobs.Order):
    kind = "train"
    version: UUID
    name: str
    architecture: Architecture
    recipe: Recipe
    rule: DecisionRule
    validation: UUID | None = None
    """An upload."""


@transaction.atomic
def start_training(
    dataset: Dataset,
    name: str,
    architecture: Architecture,
    recipe: Recipe,
    rule: DecisionRule,
    *,
    by: Actor,
    version: int = 1,
    validation: Upload | None = None,
) -> Job:
    require(by, Right.BUILD, dataset.project)
    rule.scores(np.zeros(len(dataset.schema.classes)))
    chosen = datasets.version_numbered(dataset, version)
    order = TrainOrder(chosen.id, name, architecture, recipe, rule, validation.id if validation else None)
    return jobs.enqueue(dataset.project, order, by=by, makes=names.reserve(Run, dataset.project, name))


@dataclass(frozen=True)
class Weighed:
    """A checkpoint whose weights are in the store."""

    epoch: int
    weights: str
    metrics: Mapping[str, float]


@dataclass(frozen=True)
class Draft:
    """A run whose files are in the store, and that is not recorded yet."""

    run: Run
    checkpoints: Sequence[Weighed]
    """The last is the deployed one."""
    indexes: Mapping[str, str]
    """Digests, by name."""
    rechecks: Sequence[Recheck]


@transaction.atomic
def add_run(draft: Draft, *, by: Actor) -> Run:
    """Record a run, whole and ready to explain."""
    run = draft.run
    names.require_free(Run, run.project, run.name)
    ledger.record("run.added", run, by=by)
    records = [
        Checkpoint(project=run.project, run=run, epoch=one.epoch, weights=one.weights, metrics=dict(one.metrics))
        for one in draft.checkpoints
    ]
    ledger.record_all("checkpoint.added", records, by=by)
    for name, file in draft.indexes.items():
        Index.objects.create(project=run.project, run=run, name=name, file=file)
    if draft.rechecks:
        found = Analysis(project=run.project, run=run, kind="regression", parameters={}, result=plain(draft.rechecks))
        ledger.record("regression.recorded", found, by=by)
    return run


def child_of(parent: Run, name: str, version: Version) -> Run:
    """A run, unsaved, that inherits its parent's recipe, hold-out, encoding and classes."""
    inherited = ("architecture_json", "factory", "recipe_json", "rule_json", "encoding_json", "validation", "held_out")
    fields = {field: getattr(parent, field) for field in inherited}
    return Run(project=parent.project, name=name, parent=parent, version=version, **fields)


def held_out_rows(run: Run) -> Integers:
    return files.arrays_of(run.project_id, run.held_out)["rows"] if run.held_out else np.empty(0, np.int64)


def removed_rows(version: Version) -> Integers:
    """The rows that were edited out, and those that were erased."""
    return np.union1d(np.array(version.all_edits.removed, np.int64), datasets.erased_rows(version.dataset))


def training_rows(run: Run) -> Integers:
    """The rows that may explain the run's decisions, ascending."""
    kept = np.ones(run.dataset.size, bool)
    kept[held_out_rows(run)] = kept[removed_rows(run.version)] = False
    return np.flatnonzero(kept)


def lineage(run: Run) -> list[Run]:
    """The run and its ancestors, nearest first."""
    return [run, *(lineage(run.parent) if run.parent else ())]
