"""Working out what a request to erase names. Nothing is erased unless all of it is found."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from casebase import names, shards
from casebase.access import Actor, Missing, Right, require
from casebase.erasure.requests import MAX_AT_ONCE, erase_decisions, erase_instances
from casebase.models import Dataset, Decision, Erasure, Input, Project
from casetrace.api.evidence import NewErasure
from casetrace.errors import Refused


def erase(project: Project, asked: NewErasure, *, by: Actor) -> list[Erasure]:
    require(by, Right.MANAGE, project)
    if sum(map(len, (asked.decisions, asked.references, asked.rows, asked.ids))) > MAX_AT_ONCE:
        raise Refused(f"Name at most {MAX_AT_ONCE:,} things to erase at once.")
    of_instances = asked.dataset or asked.validation or asked.validation_of or asked.rows or asked.ids
    if bool(of_instances) == bool(asked.decisions or asked.references):
        raise Refused("Name either decisions, or instances of one dataset or validation set.")
    if not of_instances:
        return erase_decisions(_decisions(project, asked), by=by)
    dataset = _dataset(project, asked)
    return erase_instances(dataset, {*asked.rows, *_rows_with(dataset, asked.ids)}, by=by)


def _decisions(project: Project, asked: NewErasure) -> list[Decision]:
    chosen = [names.by_id(project.decision_set.all(), id) for id in asked.decisions]
    for reference in asked.references:
        found = reference and project.decision_set.filter(input__in=Input.objects.filter(reference=reference))
        if not found:
            raise Missing(f'No decision has the reference "{reference}". It may have been erased already.')
        chosen += found
    return list(dict.fromkeys(chosen))


def _dataset(project: Project, asked: NewErasure) -> Dataset:
    if bool(asked.dataset) == bool(asked.validation_of):
        raise Refused("Name either a dataset, or a run whose validation set is meant.")
    if asked.validation_of:
        chosen = names.by_name(project.run_set.all(), asked.validation_of).validation
    else:
        dataset = names.by_name(project.dataset_set.all(), asked.dataset or "")
        chosen = dataset.validation if asked.validation else dataset
    if chosen is None:
        raise Refused("It has no validation set of its own. A held-out row is erased from the dataset, like any other.")
    return chosen


def _rows_with(dataset: Dataset, ids: Sequence[str]) -> list[int]:
    known = shards.read(dataset).ids if ids else None
    if known is None:
        return []
    rows = np.flatnonzero(pc.is_in(known, pa.array(ids)).to_numpy())
    if unknown := set(ids).difference(known.take(rows).to_pylist()):
        raise Missing(f'No instance has the id "{min(unknown)}". It may have been erased already.')
    return [int(row) for row in rows]
