"""The members of a decision's explainer sets, derived from the run's indexes. Nothing here imports torch."""

import msgspec
import numpy as np

from casebase import datasets, decisions, indexes, jobs
from casebase.access import Conflict
from casebase.models import Decision, Job
from casetrace.api.decisions import SetMember, SetPage
from casetrace.errors import Refused
from casetrace.explanations import Detail, ExplainOptions
from casetrace.longitudinal.index import Form


def detail_of(job: Job) -> Detail | None:
    """Read the result of `decisions.start_detail`, or None while it is under way."""
    if not job.ended:
        return None
    jobs.require_done(job)
    return msgspec.convert(job.result, Detail)


def page(
    decision: Decision,
    form: Form,
    *,
    epsilon: float | None = None,
    label: str | None = None,
    detail: Detail | None = None,
    options: ExplainOptions | None = None,
    start: int = 0,
    limit: int = 20,
) -> SetPage:
    """List members nearest first, given the `detail` that was found under `options`, and by row without it.

    `epsilon` and `options` default to those that the decision was explained with.
    """
    explanation, run = decisions.explanation_of(decision), decision.run
    classes, options = run.dataset.schema.classes, options or explanation.options
    epsilon = explanation.epsilon if epsilon is None else ExplainOptions(epsilon=epsilon).epsilon
    if explanation.result.longitudinal is None:
        raise Refused(explanation.result.note)
    if (index := indexes.trajectories(run)) is None:
        raise Conflict("This run's index is being built. Try again in a moment.")
    sets = index.sets(np.array([explanation.trajectory.split(",")], np.int64), form, epsilon)
    groups, counts = sets.groups[0], sets.counts[0]
    if label is not None:
        decisions.check_label(run, label)
        groups = groups & (index.labels == classes.index(label))
    rows = index.rows_in(groups)
    rows = rows[~np.isin(rows, datasets.erased_rows(run.dataset))]
    shown = slice(start, start + limit)
    twin = indexes.twin(run, options) if detail and len(rows) else None
    if detail and twin:
        rows, nearness = twin.rank(rows, detail.vector, detail.weights)
        distances = nearness[shown].tolist()
    else:
        rows = np.sort(rows)
        distances = [None] * len(rows[shown])
    members = (
        SetMember(row, classes[index.labels[group]], distance, tuple(classes[n] for n in index.trajectories[:, group]))
        for row, group, distance in zip(rows[shown].tolist(), index.groups_of(rows[shown]), distances, strict=True)
    )
    return SetPage(
        distance=float(sets.distances[0]),
        size=int(counts.sum()),
        labels={classes[n]: int(counts[n]) for n in np.argsort(-counts, kind="stable") if counts[n]},
        count=len(rows),
        ranked=twin is not None,
        members=tuple(members),
        next=str(shown.stop) if shown.stop < len(rows) else None,
    )
