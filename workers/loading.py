"""From a run's records to the library's objects."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from uuid import UUID

import numpy as np
from safetensors.torch import load_file

from casebase import datasets, files, inputs, runs, shards
from casebase.indexes import RunShelf
from casebase.models import Decision, Erasure, Flag, Run
from casetrace.arrays import Integers
from casetrace.data.instances import Instances
from casetrace.errors import Refused
from casetrace.explainer import Explainer
from casetrace.networks.blueprints import Blueprint
from casetrace.networks.inputs import Inputs, Labelled, TrainingSet
from casetrace.networks.network import History, Weights
from workers import forgetting


class LoadedRun:
    """Each part is loaded when it is first needed. A run that is still being made brings its own validation."""

    def __init__(self, run: Run, held_out: Integers | None = None, validation: Instances | None = None) -> None:
        self.run = run
        self.dataset = run.dataset
        self.classes = run.dataset.schema.classes
        self.held_out = runs.held_out_rows(run) if held_out is None else held_out
        self._validation = validation

    @cached_property
    def blueprint(self) -> Blueprint:
        run = self.run
        return Blueprint(run.architecture, self.dataset.schema, run.encoding, run.factory.path if run.factory else None)

    @cached_property
    def history(self) -> History:
        return self.history_of([checkpoint.weights for checkpoint in self.run.checkpoints.all()])

    def history_of(self, digests: Sequence[str]) -> History:
        weights: list[Weights] = [load_file(files.path_of(self.run.project_id, digest)) for digest in digests]
        return History(self.blueprint.build(), weights, self.run.rule)

    @cached_property
    def instances(self) -> Instances:
        """Every row, with this version's labels."""
        return replace(shards.read(self.dataset), labels=datasets.labels_in(self.run.version))

    @cached_property
    def training(self) -> TrainingSet:
        encoded = cache(lambda: self.blueprint.inputs(self.instances))
        order = np.delete(np.arange(self.dataset.size), self.held_out)
        rows = Inputs(self.dataset.size, lambda rows: encoded().read(rows))
        return TrainingSet(rows, self.instances.labels, self.classes, order, runs.removed_rows(self.run.version))

    @cached_property
    def validation_instances(self) -> Instances:
        if self._validation is not None:
            return self._validation
        if stored := self.run.validation:
            return shards.read(stored, np.delete(np.arange(stored.size), datasets.erased_rows(stored)))
        if not len(self.held_out):
            raise Refused(f'"{self.run.name}" has no validation set, so nothing can be measured on it.')
        return self.instances.take(np.setdiff1d(self.held_out, self.training.removed))

    @cached_property
    def validation(self) -> Labelled:
        return self.labelled(self.validation_instances)

    def labelled(self, instances: Instances) -> Labelled:
        return Labelled(self.blueprint.inputs(instances), instances.labels.astype(np.int64))

    @cached_property
    def columns(self) -> Sequence[str] | None:
        return self.blueprint.columns(self.instances)

    @cached_property
    def explainer(self) -> Explainer:
        """For work that passes over the training set, which it encodes once."""
        return Explainer(self.history, self.training, RunShelf(self.run), self.columns)

    @cached_property
    def light_explainer(self) -> Explainer:
        """For indexes that are built: it reads only the few instances that it is asked about."""
        few = Inputs(
            self.dataset.size,
            lambda rows: self.blueprint.inputs(shards.read(self.dataset, rows)).read(np.arange(len(rows))),
        )
        return Explainer(self.history, replace(self.training, inputs=few), RunShelf(self.run), self.columns)

    def queries(self, decisions: Sequence[Decision]) -> Inputs:
        return self.blueprint.inputs(inputs.instances_of(self.dataset.schema, [one.input for one in decisions]))

    def flagged(self, flags: Sequence[Flag]) -> Labelled:
        expected = np.array([self.classes.index(flag.expected) for flag in flags])
        return Labelled(self.queries([flag.decision for flag in flags]), expected)


def load(run: UUID) -> LoadedRun:
    return LoadedRun(Run.objects.select_related("project", "version__dataset", "factory").get(pk=run))


def warm(run: UUID) -> LoadedRun:
    """Keep recent runs loaded, until any instance is erased."""
    return _warm_runs(Erasure.objects.filter(dataset__isnull=False).count())(run)


@lru_cache(maxsize=1)
def _warm_runs(erasures: int) -> Callable[[UUID], LoadedRun]:
    return lru_cache(maxsize=4)(load)


forgetting.CACHES.append(_warm_runs.cache_clear)
