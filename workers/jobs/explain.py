"""Decide and explain a batch of submitted inputs."""

from dataclasses import replace

from django.db import transaction

from casebase import decisions
from casebase.leases import Lease
from casetrace.errors import Refused
from casetrace.explanations import ExplainOptions
from workers.indexing import await_index
from workers.loading import warm


def run(lease: Lease) -> None:
    order = lease.order(decisions.ExplainOrder)
    loaded, options, note = warm(order.run), order.options, None
    try:
        await_index(lease, loaded.run, options)
    except Refused as error:
        # These decisions were accepted, so they are explained all the same.
        options = ExplainOptions(top=options.top, epsilon=options.epsilon)
        note = f"{error} The default weighting and layer were used instead."
        await_index(lease, loaded.run, options)
    batch = [one for one in lease.job.decisions.select_related("input").order_by("id") if not one.input.erased]
    results = loaded.light_explainer.explain(loaded.queries(batch), options, lease.progress) if batch else []
    if note:
        results = [replace(result, twin=replace(result.twin, note=note)) for result in results]
    with transaction.atomic():
        lease.finish()
        decisions.add_explanations(loaded.run, batch, results, options, by=lease.job.author)
