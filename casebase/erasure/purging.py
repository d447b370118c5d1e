"""After an erasure has committed: the copies that linger in files. A chore tries again until none is left."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta
from uuid import UUID

from django.core.files.storage import default_storage
from django.db import transaction
from django.utils import timezone

from casebase import files, holdings, jobs, ledger, uploads
from casebase.access import OPERATOR
from casebase.erasure.scrubbing import scrub
from casebase.ledger import keys
from casebase.ledger.tree import Tree
from casebase.locks import lock_table
from casebase.models import Erasure, Job, JobState, Queue, SigningKey, Upload


def purge_now(replaced: Iterable[holdings.Held]) -> None:
    """Do at once all that need not wait for a job."""
    for file in replaced:
        if not holdings.is_named(file):
            files.delete(file.name)
    purge(eagerly=True)


def purge(*, eagerly: bool = False) -> None:
    """Mark each erasure as purged once its last copy is gone."""
    pending = list(Erasure.objects.filter(purged=None))
    # A worker that was interrupted can write a file until it notices.
    settled = [one for one in pending if not one.interrupted or one.created + jobs.lease_time() < timezone.now()]
    stranded = {one.project_id for one in pending if one.dataset_id}
    stranded = {project for project in stranded if not sweep_orphans(project)}
    clear = [one for one in pending if _discard_uploads(one) and one in settled]
    clear = [one for one in clear if one.decision_id or one.project_id not in stranded]
    if (clear or (eagerly and pending)) and scrub(inputs=any(one.decision_id for one in pending)):
        with transaction.atomic():
            lock_table(Job)
            for erasure in Erasure.objects.filter(pk__in=[one.pk for one in clear], purged=None):
                ledger.change("erasure.purged", erasure, by=OPERATOR, purged=timezone.now())


def _discard_uploads(erasure: Erasure) -> bool:
    """Any earlier file may hold the values. Return whether all are gone: one that a job is reading has to wait."""
    earlier = Upload.objects.filter(project=erasure.project_id, created__lt=erasure.created)
    uploads.discard_idle(earlier)
    return not earlier.exists()


def sweep_orphans(project: UUID) -> bool:
    """Delete the files that no row names, such as a killed job's, unless a job may be about to name them."""
    at_work = Job.objects.filter(project=project, state=JobState.RUNNING, queue=Queue.TRAIN)
    if at_work.exists() or _behind_its_files():
        return False
    if orphans := _stored(project) - _named(project):
        with transaction.atomic():
            lock_table(Job)
            if at_work.exists():
                return False
            for name in orphans - _named(project):
                files.delete(name)
    return True


def sweep_again() -> None:
    """For a worker that was slow to notice that an erasure had interrupted it."""
    recent = Erasure.objects.filter(interrupted=True, created__gt=timezone.now() - timedelta(days=1))
    for project in set(recent.values_list("project", flat=True)):
        sweep_orphans(project)


def _behind_its_files() -> bool:
    """An old copy of the database, started on the same home by mistake, would take all newer files for orphans."""
    key = SigningKey.objects.last()
    witnessed = keys.witnessed(key.public) if key else None
    return witnessed is not None and Tree().root(witnessed.size) != witnessed.root


def _named(project: UUID) -> set[str]:
    return {file.name for file in holdings.named(project=project)}


def _stored(project: UUID) -> set[str]:
    """Half-written drafts too."""
    top, stored = f"projects/{project}/files", set()
    for folder in files.folders(top):
        with suppress(FileNotFoundError):
            stored |= {f"{top}/{folder}/{name}" for name in default_storage.listdir(f"{top}/{folder}")[1]}
    return stored
