"""The ledger, a decision's evidence, and erasures."""

from django.http import FileResponse

from auditor import evidence
from auditor.api.calls import Call
from auditor.api.routing import get, post
from casebase import erasure, ledger, replays
from casebase.access import Missing, Right
from casebase.ledger import proofs
from casebase.models import Decision, Job, Run
from casebase.verification.orders import start_verifying
from casetrace.api.envelopes import Page
from casetrace.api.evidence import (
    ConsistencyProof,
    Earlier,
    EntrySummary,
    Erased,
    ErasureSummary,
    InclusionProof,
    LedgerState,
    NewErasure,
    Retraining,
)


@get("projects/{project}/ledger/", Right.READ)
def get_ledger(call: Call) -> LedgerState:
    """Get the latest signed checkpoint and the public key. Keep the checkpoint where the operator cannot change it."""
    return ledger.sealed_state()


@get("projects/{project}/ledger/entries/", Right.READ, filters=evidence.EntryFilter)
def list_entries(call: Call) -> Page[EntrySummary]:
    """List the project's entries, and the changes of the signing key."""
    return call.page(ledger.entries_of(call.project, by=call.user), evidence.of_entry)


@get("projects/{project}/ledger/entries/{position}/proof/", Right.READ)
def prove_inclusion(call: Call, position: int) -> InclusionProof:
    """Get an RFC 6962 proof that the latest signed checkpoint covers an entry."""
    entries, state = ledger.entries_of(call.project, by=call.user), ledger.sealed_state()
    found = proofs.inclusions(entries.filter(position=position), state.size)
    if not found:
        raise Missing(f"This project has no entry at position {position}.")
    return InclusionProof(str(state.checkpoint), found[0].leaf, list(found[0].proof))


@get("projects/{project}/ledger/consistency/", Right.READ)
def prove_consistency(call: Call, query: Earlier) -> ConsistencyProof:
    """Get an RFC 6962 proof that the latest signed checkpoint extends an earlier one."""
    state = ledger.sealed_state()
    return ConsistencyProof(str(state.checkpoint), proofs.consistency(query.size, state.size))


@post("projects/{project}/ledger/verify/", Right.READ)
def verify(call: Call) -> Job:
    """Check all entries, records and files. The job's result has `ok`, and counts."""
    return start_verifying(call.project, by=call.user)


@post("projects/{project}/decisions/{decision}/replay/", Right.READ)
def replay(call: Call, decision: Decision) -> Job:
    """Compute the decision again. The job's `replays[0].result` is identical, near-tie, different or erased."""
    return replays.start_replay([decision], by=call.user)


@get("projects/{project}/decisions/{decision}/evidence.zip", Right.READ, produces="application/zip")
def get_evidence(call: Call, decision: Decision) -> FileResponse:
    """Download the decision's evidence, which `casetrace evidence check` verifies with no database."""
    return evidence.bundle_file(decision, call.user)


@get("projects/{project}/decisions/{decision}/notice.pdf", Right.READ, produces="application/pdf")
def get_notice(call: Call, decision: Decision) -> FileResponse:
    """Download a one-page notice for the person affected."""
    return evidence.notice_file(decision, call.user)


@get("projects/{project}/erasures/", Right.READ)
def list_erasures(call: Call) -> Page[ErasureSummary]:
    """List the erasures, newest first."""
    return call.page(call.project.erasure_set.order_by("-id"), evidence.of_erasure)


@post("projects/{project}/erasures/", Right.MANAGE)
def erase(call: Call, body: NewErasure) -> Erased:
    """Erase decisions' inputs, or instances. It cannot be undone, and is safe to repeat."""
    return Erased([evidence.of_erasure(one) for one in erasure.erase(call.project, body, by=call.user)])


@post("projects/{project}/runs/{run}/retrain/", Right.BUILD)
def retrain_without_erased(call: Call, run: Run, body: Retraining) -> Job:
    """Train a run again without the instances that have been erased since."""
    return erasure.start_retraining(run, body.name, by=call.user)
