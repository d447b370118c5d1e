"""Checking the whole case base against its ledger, in bounded memory and while it is in use."""

from collections.abc import Sequence
from contextlib import suppress

from casebase.ledger import keys, triggers
from casebase.locks import snapshot
from casebase.models import SigningKey
from casebase.verification.findings import Findings, Problem, as_text
from casebase.verification.history import check_history, check_latest
from casebase.verification.records import check_records
from casebase.verification.stored import check_files, check_instances
from casetrace.errors import Refused
from casetrace.evidence.signatures import PublicKey, SignedCheckpoint
from casetrace.progress import Progress, silent

__all__ = ["Findings", "Problem", "check_seal", "verify"]


def verify(
    saved: Sequence[SignedCheckpoint] = (), key: PublicKey | None = None, progress: Progress = silent
) -> Findings:
    """`saved` are checkpoints that the ledger must extend. `key` is trusted instead of the keys folder.

    It writes nothing, and `progress` must not write to the database.
    """
    findings = Findings()
    with findings.reading("keys"):
        saved = [*saved, *_witnessed()]
    with snapshot():
        with findings.reading("history"):
            check_history(findings, saved, key, progress)
        with findings.reading("records"):
            check_records(findings, progress)
        with findings.reading("instances"):
            check_instances(findings)
    with findings.reading("files"):
        check_files(findings, progress)
    if findings.unsealed:
        findings.notes.append(f"No signed checkpoint covers the newest {findings.unsealed:,} entries yet.")
    if triggers.missing():
        findings.notes.append("Some of the triggers that protect evidence are gone. Run `casetrace ledger protect`.")
    return findings


def check_seal() -> Findings:
    """Check only the keys and the latest signed checkpoint, which is quick at any size."""
    findings, saved = Findings(), list(_witnessed())
    with snapshot():
        check_latest(findings, saved)
    return findings


def _witnessed() -> set[SignedCheckpoint]:
    """Read before the snapshot is taken, since a later copy would be ahead of it."""
    found = set()
    for text in as_text(SigningKey.objects.all(), "text"):
        with suppress(Refused):
            found.add(keys.witnessed(PublicKey.parse(text)))
    return {checkpoint for checkpoint in found if checkpoint}
