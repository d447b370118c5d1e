"""Explaining a run's decisions by its training instances."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from casetrace.arrays import Arrays, Integers, Shelf
from casetrace.assembly import Assembly
from casetrace.errors import Refused
from casetrace.explanations import Detail, ExplainerSet, ExplainOptions, Explanation, TwinCases
from casetrace.longitudinal.index import SHELF_NAME, TrajectoryIndex
from casetrace.longitudinal.tracking import index_trajectories, track
from casetrace.networks.inputs import Inputs, TrainingSet
from casetrace.networks.network import History
from casetrace.progress import Progress, silent
from casetrace.twins.closeups import look_closely
from casetrace.twins.contributions import STAND_INS, DoesNotAddUp
from casetrace.twins.index import TwinIndex, shelf_name
from casetrace.twins.twin import Twin, index_twin, stand_in_note

DEFAULTS = ExplainOptions()
_ONE_CHECKPOINT = "Explainer sets compare checkpoints, and this run has only one. The twin alone explains it."
_CASES_AT_ONCE = 100_000

Sets = Sequence[ExplainerSet | None]
Twinned = tuple[Integers, Assembly, list[TwinCases]]
"""Some of the queries, placed in the twin that serves them."""


class Explainer:
    """`columns[f]` names the user's column that input feature f came from, counting through all the input tensors.

    Indexes are built when first needed, and kept on the shelf if there is one.
    """

    def __init__(
        self, history: History, training: TrainingSet, shelf: Shelf | None = None, columns: Sequence[str] | None = None
    ) -> None:
        self.history, self.training, self.shelf, self.columns = history, training, shelf, columns
        self._trajectories: TrajectoryIndex | None = None
        self._twins: dict[str, Twin] = {}

    def prepare(self, options: ExplainOptions = DEFAULTS, progress: Progress = silent) -> None:
        """Build the indexes that these options need."""
        self.twin(options, progress)
        self.trajectories(progress)

    def trajectories(self, progress: Progress = silent) -> TrajectoryIndex:
        if self._trajectories is None:
            arrays = self._kept(SHELF_NAME, lambda: index_trajectories(self.history, self.training, progress).arrays)
            self._trajectories = TrajectoryIndex(arrays)
        return self._trajectories

    def twin(self, options: ExplainOptions = DEFAULTS, progress: Progress = silent) -> Twin:
        name, network = shelf_name(options.weighting, options.layer), self.history.deployed
        if name not in self._twins:
            build = partial(index_twin, network, self.training, options.weighting, options.layer, progress)
            self._twins[name] = Twin(network, TwinIndex(self._kept(name, lambda: build().arrays)))
        return self._twins[name]

    def explain(
        self, queries: Inputs, options: ExplainOptions = DEFAULTS, progress: Progress = silent
    ) -> list[Explanation]:
        """A query's explanation does not depend on the queries beside it."""
        if not len(queries):
            return []
        self.prepare(options, progress)
        trajectories, confidence = track(self.history, queries, progress)
        named = np.array(self.training.classes, object)[trajectories].tolist()
        confidences, note = confidence.round(5).tolist(), None if len(self.history) > 1 else _ONE_CHECKPOINT
        found: dict[int, Explanation] = {}
        size = _CASES_AT_ONCE // options.top
        for part in np.split(np.arange(len(queries)), range(size, len(queries), size)):
            for chosen, assembly, twins in self._twinned(queries, trajectories[:, -1], part, options):
                sets = self._sets(assembly, trajectories[chosen])
                for query, parts in zip(chosen.tolist(), zip(*sets, twins, strict=True), strict=True):
                    found[query] = Explanation(named[query][-1], confidences[query], tuple(named[query]), *parts, note)
            progress("Explaining", len(found), len(queries))
        return [found[query] for query in range(len(queries))]

    def detail(self, query: Inputs, options: ExplainOptions = DEFAULTS) -> Detail:
        """Look closely at one query and its twin's cases, whose inputs this reads."""
        if len(query) != 1:
            raise Refused(f"A detail is of one query, and there are {len(query)}.")
        network, only = self.history.deployed, np.arange(1)
        ((_, assembly, (twin,)),) = self._twinned(query, network.decide(query), only, options)
        rows = [case.row for case in (*twin.neighbours, twin.unlike) if case]
        parts = query.batch(only, network.device), self.training.inputs.batch(np.array(rows), network.device)
        batch = tuple(map(torch.cat, zip(*parts, strict=True)))
        found = look_closely(network, batch, [None, *rows], twin.weighting, self.training.classes, self.columns)
        points = assembly.points
        return Detail(
            twin=twin,
            vector=tuple(points.vectors[0].tolist()),
            weights=None if points.weights is None else tuple(points.weights[0].tolist()),
            query=found.closeups[0],
            neighbours=tuple(found.closeups[1 : 1 + len(twin.neighbours)]),
            unlike=found.closeups[-1] if twin.unlike else None,
            method=found.method,
            note=found.note,
        )

    def _kept(self, name: str, build: Callable[[], Arrays]) -> Arrays:
        return build() if self.shelf is None else self.shelf.get(name, build)

    def _sets(self, assembly: Assembly, trajectories: Integers) -> tuple[Sets, Sets, Sets]:
        if len(self.history) == 1:
            return ([None] * len(trajectories),) * 3
        sets = partial(assembly.explainer_sets, self.trajectories(), trajectories)
        return sets("longitudinal"), sets("strict"), sets("negative")

    def _twinned(
        self,
        queries: Inputs,
        predictions: Integers,
        chosen: Integers,
        options: ExplainOptions,
        reasons: tuple[str, ...] = (),
    ) -> list[Twinned]:
        """Place the chosen queries in the twin. One whose own contributions do not add up goes to the stand-in's."""
        twin = self.twin(options)
        about = twin.index.about
        try:
            points = twin.points(queries.take(chosen), predictions[chosen], int(chosen[0]))
        except DoesNotAddUp as reason:
            if len(chosen) == 1:
                options, reasons = replace(options, weighting=STAND_INS[about.weighting]), (*reasons, str(reason))
            parts = np.array_split(chosen, min(len(chosen), 2))
            return [found for part in parts for found in self._twinned(queries, predictions, part, options, reasons)]
        assembly = Assembly.of(twin.index, points, options, self.training.classes)
        note = " ".join([*reasons, about.note]) if about.note else stand_in_note(reasons, about.weighting)
        return [(chosen, assembly, assembly.twin_cases(predictions[chosen], note))]
