"""The transaction that erases. It locks the job table, so no job can start or commit while it is half done."""

from collections.abc import Collection, Sequence
from functools import partial

import numpy as np
from django.db import transaction
from django.db.models import Q, QuerySet

from casebase import datasets, indexes, jobs, ledger, runs, shards
from casebase.access import Actor, Right, require
from casebase.erasure import purging, quotations
from casebase.holdings import Held
from casebase.locks import lock_table
from casebase.models import Comment, Dataset, Decision, Erasure, Index, Input, Job, JobState, Note, Project, Run, plain
from casetrace.errors import Refused
from casetrace.explanations import ExplainOptions

MAX_AT_ONCE = 1000

_GONE = "This was cleared by an erasure, because it could quote what was erased."


@transaction.atomic
def erase_decisions(decisions: Sequence[Decision], *, by: Actor) -> list[Erasure]:
    """Erase the inputs and references of one project's decisions, and what reviewers wrote about them.

    Erasing one again erases what has been written since.
    """
    _check_count(len(decisions))
    project = decisions[0].project
    require(by, Right.MANAGE, project)
    lock_table(Job)
    ids = {str(decision.id) for decision in decisions}
    details = project.jobs.filter(kind="detail").values_list("pk", "order")
    theirs = [job for job, order in details if order["decision"] in ids] + [decision.job_id for decision in decisions]
    _forget(Job.objects.filter(pk__in=theirs))
    return _then_purge([_erase_decision(decision, by) for decision in decisions], ())


def _erase_decision(decision: Decision, by: Actor) -> Erasure:
    comments = Comment.objects.filter(flag__decision=decision)
    written = Q(pk__in=decision.flags.values("reason")) | Q(pk__in=comments.values("note"))
    notes = _blank_notes(Note.objects.filter(written))
    if (earlier := decision.erasures.order_by("id").last()) and not notes:
        return earlier
    Input.objects.filter(pk=decision.input_id).update(salt=b"", **Input.blank)
    decision.input.refresh_from_db()
    erasure = Erasure(project=decision.project, decision=decision, notes=plain(notes))
    return ledger.record("input.erased", erasure, by=by, detail={"decision": str(decision.id)})


@transaction.atomic
def erase_instances(dataset: Dataset, rows: Collection[int], *, by: Actor) -> list[Erasure]:
    """Erase these rows' values and ids from a dataset or a validation set. Their numbers and labels stay."""
    require(by, Right.MANAGE, dataset.project)
    _check_count(len(rows))
    if outside := [row for row in rows if not 0 <= row < dataset.size]:
        raise Refused(f"There is no row {outside[0]}. The rows are 0 to {dataset.size - 1:,}.")
    lock_table(Job)
    earlier = list(dataset.erasures.filter(row__in=rows))
    new = np.setdiff1d(np.array(list(rows), np.int64), datasets.erased_rows(dataset))
    if not len(new):
        return _then_purge(earlier, ())
    project, its_runs = dataset.project, Run.objects.filter(version__dataset=dataset).order_by("id")
    taught = {str(run.id): np.isin(new, runs.training_rows(run)) for run in its_runs}
    notes = _blank_notes(quotations.withdraw(dataset, new, by=by))
    replaced = [Held(project.pk, file) for file in shards.blank(dataset, new, by=by)]
    replaced += _drop_indexes(project, its_runs, by)
    interrupted = _forget(project.jobs.exclude(kind__in=("import_dataset", "preview"), state=JobState.RUNNING))
    erasures = []
    for place, row in enumerate(new.tolist()):
        erasure = Erasure(project=project, dataset=dataset, row=row, notes=plain(notes), interrupted=interrupted)
        erasure.runs = plain([run for run, learnt in taught.items() if learnt[place]])
        detail: ledger.Detail = {"dataset": dataset.name or str(dataset.id), "row": row}
        erasures.append(ledger.record("instance.erased", erasure, by=by, detail=detail))
    return _then_purge(sorted(earlier + erasures, key=lambda erasure: erasure.row or 0), replaced)


def _check_count(count: int) -> None:
    if not 1 <= count <= MAX_AT_ONCE:
        raise Refused(f"Name between 1 and {MAX_AT_ONCE:,} things to erase.")


def _blank_notes(notes: QuerySet[Note]) -> list[str]:
    ids = sorted(notes.exclude(salt=b"").values_list("pk", flat=True))
    Note.objects.filter(pk__in=ids).update(salt=b"", **Note.blank)
    return ids


def _drop_indexes(project: Project, its_runs: QuerySet[Run], by: Actor) -> list[Held]:
    """They are built again without the instance, the live run's first."""
    dropped = Index.objects.filter(run__in=its_runs)
    held = [Held(project.pk, index.file) for index in dropped]
    dropped.delete()
    for run in sorted(its_runs.reverse(), key=lambda run: run.pk != project.live_id):
        indexes.start_indexing(run, ExplainOptions(), by=by)
    return held


def _forget(among: QuerySet[Job]) -> bool:
    """Clear what these jobs left behind, and start again those that are running. Return whether any was."""
    among.filter(kind="detail", state=JobState.DONE).update(state=JobState.CANCELLED, result=None, error=_GONE)
    among.exclude(error="").exclude(error=_GONE).update(error=_GONE)
    for job in among.filter(kind="import_run", state=JobState.DONE):
        Job.objects.filter(pk=job.pk).update(result=job.result | {"notes": []})
    return jobs.interrupt(among)


def _then_purge(erasures: list[Erasure], replaced: Sequence[Held]) -> list[Erasure]:
    transaction.on_commit(partial(purging.purge_now, replaced), robust=True)
    return erasures
