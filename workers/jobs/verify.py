"""Check the case base against its ledger."""

from casebase.leases import Lease
from casebase.ledger import keys
from casebase.models import SigningKey
from casebase.verification import verify
from casetrace.api.evidence import Verified
from casetrace.errors import Refused


def run(lease: Lease) -> None:
    key = SigningKey.objects.last()
    if key and not keys.signer_of(key.public):
        raise Refused("This worker does not have the ledger's key, so it cannot vouch for it. Run `casetrace verify`.")
    lease.progress("Verifying", 0, 0)
    found = verify()
    lease.finish(Verified(found.ok, found.entries, found.records, found.files, found.problem_count))
