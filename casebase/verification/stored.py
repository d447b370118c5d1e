"""Verifying files against their names, and rewritten shards against the digests of their instances."""

from itertools import chain

import numpy as np
from django.core.exceptions import ObjectDoesNotExist

from casebase import datasets, files, holdings, shards
from casebase.models import Shard
from casebase.verification.findings import Findings, pages
from casetrace.errors import Refused
from casetrace.progress import Progress


def check_files(findings: Findings, progress: Progress) -> None:
    """Call it outside any snapshot: an erasure deletes files, so only those that are still named count as missing."""
    total = sum(model._default_manager.count() for model in holdings.file_fields())
    done = 0
    for model, names in holdings.file_fields().items():
        for row in chain.from_iterable(pages(model._default_manager.all(), Findings())):
            for file in holdings.files_of(row, names):
                findings.files += 1
                fault = files.fault_of(file.project, file.digest)
                if fault and holdings.is_named(file):
                    findings.add("file", file.name, f"of {model.__name__.lower()} {row.pk} {fault}.")
            progress("Checking files", done := done + 1, total)


def check_instances(findings: Findings) -> None:
    """An erasure lets a shard change, and nothing but the erased instances may have."""
    rewritten = Shard.objects.filter(dataset__erasures__isnull=False).distinct()
    for shard in chain.from_iterable(pages(rewritten, Findings())):
        try:
            table = shards.table_of(shard)
            committed = files.arrays_of(shard.project_id, shard.dataset.commitments)["digests"]
            rows = np.arange(shard.start, shard.start + len(table))
            changed = (shards.digests_of(table) != committed[rows]).any(axis=1)
            erased = np.isin(rows, datasets.erased_rows(shard.dataset))
        except (LookupError, ObjectDoesNotExist, OSError, Refused, TypeError, ValueError):
            continue  # The checks of files and records name the cause.
        for row in rows[changed != erased]:
            text = "was erased, and is still there." if erased[row - shard.start] else "differs from what was imported."
            findings.add("instance", f"{row} of dataset {shard.dataset_id}", text)
