"""Where evidence other than the shards can quote an instance: a reader's notes, an encoding, a remedy, a trace."""

from collections.abc import Iterator
from dataclasses import replace

import msgspec
import numpy as np
import pyarrow.compute as pc
from django.db.models import Q, QuerySet

from casebase import ledger, shards
from casebase.access import Actor
from casebase.models import Analysis, Dataset, Note, Remedy, Run, plain
from casebase.models.base import compact_json
from casetrace.arrays import Integers
from casetrace.data.cells import text_of

Own = dict[str, set[str]]
"""By column, the values that only the erased instances have."""

_NOTES = ["The notes of its import were cleared by an erasure, because they could quote what was erased."]


def withdraw(dataset: Dataset, rows: Integers, *, by: Actor) -> QuerySet[Note]:
    """Take the rows' values out of records, before the shards lose them. Return the notes that are to be erased."""
    own = _own_values(dataset, rows)
    for one in Dataset.objects.filter(Q(pk=dataset.pk) | Q(validation=dataset)):
        if one.notes not in ([], _NOTES):
            ledger.change("dataset.redacted", one, by=by, notes=_NOTES)
    for run in Run.objects.filter(version__dataset=dataset):
        _redact_encoding(run, own, by)
    for remedy in Remedy.objects.filter(Q(run__version__dataset=dataset) | Q(run__validation=dataset)):
        _redact_groups(remedy, own, by)
    quoting = Q(pk__in=list(_traits_about(dataset, set(rows.tolist()))))
    traits = Q(pk__in=Analysis.objects.filter(run__version__dataset=dataset).values("traits"))
    traits |= Q(pk__in=Remedy.objects.filter(run__version__dataset=dataset).values("traits"))
    spelt = [_escaped(value) for values in own.values() for value in values]
    notes = Note.objects.filter(traits).iterator()
    return Note.objects.filter(quoting | Q(pk__in=[n.pk for n in notes if any(value in n.text for value in spelt)]))


def _own_values(dataset: Dataset, rows: Integers) -> Own:
    if dataset.schema.kind != "table":
        return {}
    values, own = shards.read(dataset).values, {}
    others = np.ones(len(values), bool)
    others[rows] = False
    for name, cells in zip(values.column_names, values.columns, strict=True):
        theirs = cells.take(rows).drop_null().unique()
        shared = cells.filter(others & pc.is_in(cells, theirs).to_numpy()).unique()
        own[name] = set(map(text_of, set(theirs.to_pylist()) - set(shared.to_pylist())))
    return own


def _redact_encoding(run: Run, own: Own, by: Actor) -> None:
    """A placeholder keeps the category's place, since the weights have one for it."""
    one_hot = tuple(
        replace(
            part,
            categories=tuple(
                f"(erased {place})" if category in own[part.column] else category
                for place, category in enumerate(part.categories)
            ),
        )
        for part in run.encoding.one_hot
    )
    if one_hot != run.encoding.one_hot:
        ledger.change("run.redacted", run, by=by, encoding_json=plain(replace(run.encoding, one_hot=one_hot)))


def _redact_groups(remedy: Remedy, own: Own, by: Actor) -> None:
    """A verdict names each group of validation rows, in its figures and in its reasons."""
    text = before = compact_json(remedy.evidence_json)
    for accuracy in remedy.evidence.verdict.accuracy if remedy.evidence else ():
        for column, values in own.items():
            if accuracy.scope == "group" and accuracy.name.removeprefix(f"{column} = ") in values:
                text = text.replace(_escaped(accuracy.name), _escaped(f"{column} = (erased)"))
    if text != before:
        ledger.change("remedy.redacted", remedy, by=by, evidence_json=msgspec.json.decode(text))


def _escaped(text: str) -> str:
    return compact_json(text)[1:-1]


def _traits_about(dataset: Dataset, rows: set[int]) -> Iterator[str | None]:
    """What a group has in common describes each of its members, and for images is a picture of them."""
    for trace in Analysis.objects.filter(run__version__dataset=dataset, traits__isnull=False).iterator():
        if rows & {one["row"] for one in trace.result["instances"][: trace.result["leading"]]}:
            yield trace.traits_id
    for remedy in Remedy.objects.filter(run__version__dataset=dataset, traits__isnull=False):
        if remedy.plan and rows & {*remedy.plan.edits.removed, *remedy.plan.edits.relabelled}:
            yield remedy.traits_id
