"""Ending a job with an analysis, and describing the instances that one found."""

from collections.abc import Sequence

import numpy as np
from django.db import transaction

from casebase import analyses
from casebase.leases import Lease
from casebase.models import Decision, Run
from casetrace.causes.differences import difference_picture, mean_difference
from casetrace.causes.traits import in_common
from casetrace.data.pictures import png
from workers.loading import LoadedRun


@transaction.atomic
def conclude(
    lease: Lease, run: Run, result: object, *, decision: Decision | None = None, traits: analyses.Traits | None = None
) -> None:
    job = lease.job
    found = analyses.add_analysis(run, job.kind, job.order, result, by=job.author, decision=decision, traits=traits)
    lease.finish({"analysis": found.id})


def traits_of(loaded: LoadedRun, rows: Sequence[int]) -> analyses.Traits:
    instances, chosen, training = loaded.instances, np.array(rows, np.int64), loaded.training.rows
    images = instances.schema.kind == "image"
    picture = png(difference_picture(mean_difference(instances, chosen, training))) if images else None
    return analyses.Traits(in_common(instances, chosen, training), picture)
