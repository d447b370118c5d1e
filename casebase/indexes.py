"""A run's indexes: built once by a worker, and memory-mapped by whoever needs them. Nothing here imports torch."""

from collections.abc import Callable
from dataclasses import dataclass
from uuid import UUID

import numpy as np
from django.db import transaction

from casebase import datasets, files, jobs
from casebase.access import Actor, Right, require
from casebase.leases import LeaseLost
from casebase.locks import lock_table
from casebase.models import Index, Job, Run
from casetrace.arrays import Arrays
from casetrace.explanations import ExplainOptions, Weighting
from casetrace.longitudinal.index import SHELF_NAME, TrajectoryIndex
from casetrace.twins.index import TwinIndex, shelf_name


@dataclass(frozen=True)
class IndexOrder(jobs.Order):
    kind = "index"
    run: UUID
    weighting: Weighting
    layer: str | None


@dataclass(frozen=True)
class RunShelf:
    run: Run

    def find(self, name: str) -> Arrays | None:
        index = self.run.indexes.filter(name=name).first()
        return files.arrays_of(index.project_id, index.file) if index else None

    def get(self, name: str, build: Callable[[], Arrays]) -> Arrays:
        if (arrays := self.find(name)) is not None:
            return arrays
        defaults = {"project": self.run.project, "file": files.put_arrays(self.run.project_id, build())}
        with transaction.atomic():
            lock_table(Job, "ROW EXCLUSIVE")
            index, _ = Index.objects.get_or_create(run=self.run, name=name, defaults=defaults)
            arrays = files.arrays_of(index.project_id, index.file)
            # An erasure took the job away while this was being built.
            if np.isin(datasets.erased_rows(self.run.dataset), arrays["rows"]).any():
                raise LeaseLost
        return arrays


def is_built(run: Run, options: ExplainOptions) -> bool:
    return run.indexes.filter(name=shelf_name(options.weighting, options.layer)).exists()


def start_indexing(run: Run, options: ExplainOptions, *, by: Actor) -> Job:
    require(by, Right.READ, run.project)
    return jobs.enqueue_once(run.project, IndexOrder(run.id, options.weighting, options.layer), by=by)


def trajectories(run: Run) -> TrajectoryIndex | None:
    """None while it is not built."""
    arrays = RunShelf(run).find(SHELF_NAME)
    return None if arrays is None else TrajectoryIndex(arrays)


def twin(run: Run, options: ExplainOptions) -> TwinIndex | None:
    """None while it is not built."""
    arrays = RunShelf(run).find(shelf_name(options.weighting, options.layer))
    return None if arrays is None else TwinIndex(arrays)
