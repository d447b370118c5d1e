"""Finding and showing a version's instances. Nothing here imports torch."""

from collections.abc import Sequence
from typing import Any, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from casebase import datasets, indexes, runs, shards
from casebase.access import Missing
from casebase.models import Dataset, Run, Version
from casetrace.api.datasets import InstanceState, InstanceSummary, LabelChange, Selection
from casetrace.arrays import Array, Integers, Mask
from casetrace.data.instances import Instances
from casetrace.data.records import to_records
from casetrace.errors import Refused

_STATES: tuple[InstanceState, ...] = get_args(InstanceState)


def find_rows(version: Version, selection: Selection, run: Run | None = None) -> Integers:
    """Return the chosen rows, ascending. Only a run knows which are held out."""
    dataset, labels = version.dataset, datasets.labels_in(version)
    chosen = np.ones(dataset.size, bool)
    if selection.label:
        if selection.label not in dataset.schema.classes:
            raise Refused(f'"{selection.label}" is not one of this dataset\'s labels.')
        chosen &= labels == dataset.schema.classes.index(selection.label)
    if selection.state == "relabelled":
        chosen &= labels != shards.labels_of(dataset)
    elif selection.state:
        chosen &= _states(version, run) == _STATES.index(selection.state)
    if selection.id or selection.value or selection.low or selection.high:
        chosen &= _matching(shards.read(dataset), selection)
        chosen[datasets.erased_rows(dataset)] = False
    return np.flatnonzero(chosen)


def _states(version: Version, run: Run | None) -> Integers:
    states = np.zeros(version.dataset.size, np.int8)
    if run:
        states[runs.held_out_rows(run)] = _STATES.index("held-out")
    states[list(version.all_edits.removed)] = _STATES.index("removed")
    states[datasets.erased_rows(version.dataset)] = _STATES.index("erased")
    return states


def _matching(instances: Instances, selection: Selection) -> Mask:
    tests: list[Any] = []
    if selection.id:
        tests.append(pc.match_substring(instances.ids, selection.id, ignore_case=True))  # type: ignore[arg-type]
    if selection.value or selection.low or selection.high:
        tests += _column_tests(instances, selection)
    return np.asarray(np.all([test.fill_null(False).to_numpy() for test in tests], axis=0))


def _column_tests(instances: Instances, selection: Selection) -> list[Any]:
    kinds = {column.name: column.kind for column in instances.schema.columns}
    if selection.column not in kinds:
        raise Refused(f"Name the column to compare. This dataset has: {', '.join(list(kinds)[:50]) or 'none'}.")
    cells, kind = instances.values[selection.column], kinds[selection.column]
    if kind in ("category", "text") and (selection.low or selection.high):
        raise Refused(f'"{selection.column}" holds no numbers or dates, so it has no range. Give a value.')
    if kind == "text":
        return [pc.match_substring(cells, selection.value or "", ignore_case=True)]
    bounds: list[tuple[Any, str | None]] = [
        (pc.equal, selection.value),
        (pc.greater_equal, selection.low),
        (pc.less_equal, selection.high),
    ]
    try:
        return [compare(cells, pa.scalar(text.strip()).cast(cells.type)) for compare, text in bounds if text]
    except pa.ArrowInvalid:
        example = "12.5" if kind == "number" else "2024-03-31"
        raise Refused(f'"{selection.column}" is compared with a {kind}, written like {example}.') from None


def describe(version: Version, rows: Integers | Sequence[int], run: Run | None = None) -> list[InstanceSummary]:
    dataset, chosen = version.dataset, np.asarray(rows, np.int64)
    classes, relabelled = dataset.schema.classes, version.all_edits.relabelled
    instances = shards.read(dataset, chosen)
    records: Sequence[Any] = to_records(instances) if dataset.schema.kind == "table" else [None] * len(chosen)
    ids = [None] * len(chosen) if instances.ids is None else instances.ids.to_pylist()
    states = [_STATES[state] for state in _states(version, run)[chosen]]
    return [
        InstanceSummary(
            row,
            relabelled.get(row, classes[label]),
            classes[label],
            state,
            *((None, None) if state == "erased" else (id, record)),
        )
        for row, label, state, id, record in zip(chosen.tolist(), instances.labels, states, ids, records, strict=True)
    ]


def check_row(dataset: Dataset, row: int) -> None:
    if not 0 <= row < dataset.size:
        raise Missing(f"There is no row {row}: the rows run from 0 to {dataset.size - 1:,}.")


def picture_of(dataset: Dataset, row: int) -> Array:
    check_row(dataset, row)
    if dataset.schema.kind != "image":
        raise Missing("This dataset holds no images.")
    if dataset.erasures.filter(row=row).exists():
        raise Missing(f"Row {row} has been erased.")
    picture: Array = shards.read(dataset, np.array([row])).array()[0]
    return picture


def trajectory_of(run: Run, row: int) -> tuple[str, ...] | None:
    """None for a row that the run was not trained on."""
    index = indexes.trajectories(run)
    numbers = index.trajectory(row) if index else None
    return None if numbers is None else tuple(run.dataset.schema.classes[number] for number in numbers)


def label_history(dataset: Dataset, row: int) -> list[LabelChange]:
    """Its label as imported, and each version that edited it."""
    check_row(dataset, row)
    edited = [
        LabelChange(version.number, version.edits.relabelled.get(row))
        for version in dataset.versions.order_by("number")
        if row in version.edits.relabelled or row in version.edits.removed
    ]
    return [LabelChange(1, dataset.schema.classes[shards.labels_of(dataset)[row]]), *edited]
