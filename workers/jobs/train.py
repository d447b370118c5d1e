"""Train a new run, with a checkpoint per epoch."""

import numpy as np
from django.db import transaction

from casebase import datasets, names, runs, shards, uploads
from casebase.leases import Lease
from casebase.models import Run, Version, plain
from casetrace.data.encoding import Encoding
from casetrace.data.readers import read_inputs
from casetrace.networks.training import hold_out
from workers.loading import LoadedRun
from workers.training import draft_of, train_resumably


def run(lease: Lease) -> None:
    order, project, by = lease.order(runs.TrainOrder), lease.job.project, lease.job.author
    version = Version.objects.get(pk=order.version)
    dataset = version.dataset
    upload = names.by_id(project.uploads.all(), order.validation) if order.validation else None
    reading = upload and read_inputs(uploads.path_of(upload), dataset.schema, labelled=True, name=upload.name)
    new = Run(
        project=project,
        name=order.name,
        version=version,
        architecture_json=plain(order.architecture),
        factory=project.factory_set.filter(name=order.architecture.model).first(),
        recipe_json=plain(order.recipe),
        rule_json=plain(order.rule),
        validation=dataset.validation,
    )
    given = reading or dataset.validation
    held_out = np.empty(0, np.int64) if given else hold_out(shards.labels_of(dataset), order.recipe.seed)
    loaded = LoadedRun(new, held_out, reading.instances if reading else None)
    new.encoding_json = plain(Encoding.fit(loaded.instances, loaded.training.rows))
    draft = draft_of(loaded, train_resumably(lease, loaded), lease.progress)
    stored = reading and shards.store(project.pk, reading.instances, lease.progress)
    with transaction.atomic():
        if reading and stored:
            new.validation = datasets.add_dataset(project, None, stored, by=by, notes=reading.notes)
        runs.add_run(draft, by=by)
        lease.finish({"run": order.name})
    if upload:
        uploads.discard(upload)
