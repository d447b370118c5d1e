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
    done, faulty = 0, []
    for model, names in holdings.file_fields().items():
        for row in chain.from_iterable(pages(model._default_manager.all(), Findings())):
            for file in holdings.files_of(row, names):
                findings.files += 1
                if fault := files.fault_of(file.project, file.digest):
                    faulty.append((file, f"of {model.__name__.lower()} {row.pk} {fault}."))
            progress("Checking files", done := done + 1, total)
    for file, text in faulty:
        if holdings.is_named(file):
            findings.add("file", file.name, text)


def check_instances(findings: Findings) -> None:
    """An erasure lets a shard change, and nothing but the erased instances may have. Call it in a snapshot."""
    rewritten = Shard.objects.filter(dataset__erasures__isnull=False).distinct()
    for shard in chain.from_iterable(pages(rewritten, Findings())):
        if files.fault_of(shard.project_id, shard.file):
            continue  # Either `check_files` names it, or a later erasure has replaced it.
        try:
            table = shards.table_of(shard)
            committed = files.arrays_of(shard.project_id, shard.dataset.commitments)["digests"]
            rows = np.arange(shard.start, shard.start + len(table))
            erased = np.isin(rows, datasets.erased_rows(shard.dataset))
            changed = (shards.digests_of(table.filter(~erased)) != committed[rows[~erased]]).any(axis=1)
            kept = [any(salt or b"") for salt in table["salt"].filter(erased).to_pylist()]
        except (LookupError, ObjectDoesNotExist, OSError, Refused, TypeError, ValueError) as error:
            if not files.fault_of(shard.project_id, shard.file):
                findings.add(Shard, shard.pk, f"cannot be compared with its dataset's digests: {error}")
            continue
        for row in rows[~erased][changed]:
            findings.add("instance", f"{row} of dataset {shard.dataset_id}", "differs from what was imported.")
        for row in rows[erased][np.array(kept, bool)]:
            findings.add("instance", f"{row} of dataset {shard.dataset_id}", "was erased, and is still there.")
