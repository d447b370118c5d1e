"""Import a run that was trained elsewhere. It is recorded whole, with its dataset if that is new, or not at all."""

from functools import cache
from uuid import UUID

import numpy as np
import torch
from django.db import transaction

from casebase import datasets, imports, names, remedies, runs, shards, uploads
from casebase.leases import Lease
from casebase.models import Dataset, Project, Run, Upload, Version, plain
from casetrace.api.imports import Imported, RunImport
from casetrace.data.encoding import Encoding
from casetrace.data.instances import Instances, Reading
from casetrace.data.readers import read_dataset, read_inputs
from casetrace.data.schema import Schema
from casetrace.errors import Refused
from casetrace.imports import checks
from casetrace.imports.curves import learning_curve
from casetrace.imports.folders import Sequenced, listed, sequence
from casetrace.imports.keys import fit_weights
from casetrace.imports.predictions import read_predictions
from casetrace.imports.tensors import read_safetensors
from casetrace.networks.network import History, Weights
from casetrace.networks.training import settle
from casetrace.recipes import Edits, Recipe
from casetrace.recording.folder import read_witness
from workers.loading import LoadedRun
from workers.training import store


def run(lease: Lease) -> None:
    asked, project, by = lease.order(imports.ImportRunOrder).asked, lease.job.project, lease.job.author
    lease.progress("Reading", 0, 1)
    remedy = imports.remedy_of(project, asked)
    importing = _Import(project, asked, remedies.child_of(remedy) if remedy else None)
    loaded, new = importing.loaded, importing.loaded.run
    order, history = importing.history()
    checked = importing.check(history, order)
    validation = loaded.validation if new.validation or importing.validation or len(loaded.held_out) else None
    curve = learning_curve(history, loaded.training, validation, lease.progress)
    new.accuracy = curve[-1].get("accuracy")
    if not remedy:
        trainable = loaded.blueprint.model and loaded.blueprint.model.train
        recipe = asked.recipe or (Recipe(epochs=len(history)) if trainable else None)
        new.recipe_json = plain(recipe and settle(recipe, loaded.training))
    draft = store(loaded, history, dict(zip(order.epochs, curve, strict=True)), lease.progress)
    added = importing.added and shards.store(project.pk, importing.added.instances, lease.progress)
    held = importing.validation and shards.store(project.pk, importing.validation.instances, lease.progress)
    notes = (*importing.notes(), *_notes(new, order, checked))
    with transaction.atomic():
        if held and importing.validation:
            new.validation = datasets.add_dataset(project, None, held, by=by, notes=importing.validation.notes)
        if added and importing.added:
            dataset = datasets.add_dataset(
                project, new.name, added, by=by, validation=new.validation, notes=importing.added.notes
            )
            new.version = dataset.versions.get()
        judging = remedies.add_own_child(remedy, draft, by=by).id if remedy else None
        if not remedy:
            runs.add_run(draft, by=by)
        lease.finish(Imported(new.name, order.names[-1], checked, notes, judging))
    for upload in project.uploads.filter(pk__in=asked.uploads):
        uploads.discard(upload)


class _Import:
    """Reads what was sent into a run that is not saved yet."""

    def __init__(self, project: Project, asked: RunImport, child: Run | None) -> None:
        self.project, self.asked = project, asked
        self.added: Reading | None = None
        """The training set, where it becomes a new dataset."""
        self.validation: Reading | None = None
        self.loaded = LoadedRun(child) if child else self._new_run()
        if not child or asked.threshold is not None:
            self.loaded.run.rule_json = plain(self.loaded.blueprint.rule_for(asked.threshold))

    def _new_run(self) -> LoadedRun:
        project, asked = self.project, self.asked
        assert asked.architecture
        version = imports.version_of(project, asked) if asked.dataset else self._new_dataset()
        if asked.validation:
            self.validation = self._read(asked.validation, version.dataset.schema)
        new = Run(
            project=project,
            name=asked.name,
            version=version,
            architecture_json=plain(asked.architecture),
            factory=project.factory_set.filter(name=asked.architecture.model).first(),
            validation=version.dataset.validation,
        )
        loaded = LoadedRun(new, validation=self.validation.instances if self.validation else None)
        if self.added:
            loaded.instances = self.added.instances
        new.encoding_json = plain(Encoding.fit(loaded.instances, loaded.training.rows))
        return loaded

    def _new_dataset(self) -> Version:
        upload = self._upload(self.asked.training)
        self.added = read_dataset(uploads.path_of(upload), self.asked.options, name=upload.name)
        if self.added.validation is not None:
            self.validation = Reading(self.added.validation)
        instances = self.added.instances
        dataset = Dataset(project=self.project, schema_json=plain(instances.schema), size=len(instances))
        return Version(project=self.project, dataset=dataset, number=1, edits_json=plain(Edits()))

    def history(self) -> tuple[Sequenced, History]:
        files = {upload.name: upload for upload in map(self._upload, self.asked.checkpoints)}
        if len(files) < len(self.asked.checkpoints):
            raise Refused("Two checkpoints have the same name. Put each one's epoch in its name, as in epoch_12.")
        self.paths = {name: uploads.path_of(upload) for name, upload in files.items()}
        module = self.loaded.blueprint.build()

        @cache
        def weights(name: str) -> Weights:
            return fit_weights(read_safetensors(self.paths[name], name), module, name, self.asked.weights_key)

        def same(first: str, second: str) -> bool:
            return all(torch.equal(tensor, weights(second)[key]) for key, tensor in weights(first).items())

        order = sequence(list(files), self.asked.deployed, same)
        return order, History(module, [weights(name) for name in order.names], self.loaded.run.rule)

    def check(self, history: History, order: Sequenced) -> int:
        """Refuse a model that is not the owner's, and count the predictions of theirs that it repeats."""
        loaded, schema, checked = self.loaded, self.loaded.dataset.schema, 0
        blueprint, network, taught = loaded.blueprint, history.deployed, self._taught()
        checks.check_model(blueprint, network, loaded.instances, loaded.training.rows)
        if witness := read_witness(self.paths[order.names[-1]]):
            checked += checks.check_witness(blueprint, network, taught, witness)
        if self.asked.predictions:
            upload = self._upload(self.asked.predictions)
            predicted = read_predictions(uploads.path_of(upload), schema, upload.name)
            checked += checks.check_predictions(blueprint, network, predicted)
        return checked

    def _taught(self) -> Instances:
        """The training set as it was recorded. A remedy's may leave the removed rows out."""
        ours = self.loaded.instances
        if self.added or not self.asked.training:
            return ours
        theirs = self._read(self.asked.training, ours.schema).instances
        if not self.asked.remedy and not (np.array_equal(theirs.labels, ours.labels) and theirs.values == ours.values):
            raise Refused(
                f'The recorded training set is not "{self.asked.dataset}", row for row. '
                "Leave --dataset out, to add it as a dataset of its own."
            )
        return theirs

    def notes(self) -> list[str]:
        notes = [note for reading in (self.added, self.validation) if reading for note in reading.notes]
        if self.asked.threshold is not None:
            second = self.loaded.classes[self.loaded.blueprint.positions.index(1)]
            notes.append(f'It decides "{second}" from a probability of {self.asked.threshold:g} up.')
        return notes

    def _read(self, id: UUID, schema: Schema) -> Reading:
        upload = self._upload(id)
        return read_inputs(uploads.path_of(upload), schema, labelled=True, name=upload.name)

    def _upload(self, id: UUID | None) -> Upload:
        return names.by_id(self.project.uploads.all(), id or "")


def _notes(new: Run, order: Sequenced, checked: int) -> list[str]:
    notes = [f"The deployed checkpoint is {order.names[-1]}."]
    if order.left_out:
        notes.append(f"Left out, as later than it or without an epoch of their own: {listed(order.left_out)}.")
    if len(order.names) == 1:
        notes.append("A trajectory needs two checkpoints or more, so its decisions are explained by the twin alone.")
    notes.append(
        f"It repeats all {checked:,} of your model's predictions that were checked."
        if checked
        else "Nothing confirms that it predicts as your model does. To check that, import with --predictions."
    )
    if new.accuracy is None:
        notes.append("It has no validation set, so a remedy of it cannot be judged. Import with --validation for that.")
    elif new.recipe is None and not new.parent:
        notes.append("It has no recipe, so a remedy's plan is exported, for you to retrain on.")
    return notes
