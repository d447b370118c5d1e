import zipfile
from io import BytesIO

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from casebase import bundles, erasure, flags, ledger, remedies, runs
from casebase.access import Conflict
from casebase.ledger import keys, sequencer, triggers
from casebase.models import Explanation
from casetrace.api.remedies import RemedyOptions
from casetrace.evidence.bundles import check_bundle
from casetrace.evidence.signatures import PublicKey
from casetrace.recipes import Edits


def key():
    return PublicKey.parse(ledger.sealed_state().public_key)


def unzipped(decision):
    with zipfile.ZipFile(BytesIO(bundles.bundle_of(decision, by=None))) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def checked(files, trusted):
    with zipfile.ZipFile(made := BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    with CaptureQueriesContext(connection) as queries:
        found = check_bundle(made, trusted)
    assert not queries
    return found


@pytest.mark.parametrize("kind", ["loans", "shapes"])
def test_a_bundle_holds_and_no_file_of_it_can_change_go_or_be_added(kind, request):
    audit = request.getfixturevalue(kind)
    flag, trusted = audit.flags[0], key()
    flags.comment_on(flag, "Seen before.", by=None)
    remedies.propose_remedy(
        [flag],
        "fix",
        RemedyOptions(),
        by=None,
        edits=Edits(removed=(int(runs.training_rows(audit.run)[0]),)),
        hold=True,
    )
    files = unzipped(flag.decision)
    found = checked(files, trusted)
    assert (found.problems, found.decision, found.flags, found.remedies) == ((), str(flag.decision_id), 1, 1)
    assert (found.prediction, found.run) == (flag.decision.explanation.prediction, audit.run.name)
    assert ("input/picture.png" in files) == (kind == "shapes")
    assert not checked(files | {"verdict.txt": b"All is well."}, trusted).ok
    for name, content in files.items():
        middle = content.index(b"decision.explained") if name == "proofs.json" else len(content) // 2
        changed = content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]
        assert not checked(files | {name: changed}, trusted).ok, name
        rest = {other: files[other] for other in files if other != name}
        assert checked(rest, trusted).ok == (name == "input/picture.png"), name


def test_another_decisions_input_does_not_pass_for_this_ones(loans):
    ours, theirs = map(unzipped, loans.decisions[:2])
    swapped = ours | {name: content for name, content in theirs.items() if name.startswith("input/")}
    assert checked(swapped, key()).problems == ("The input is not the one that was submitted.",)


def test_an_earlier_key_checks_a_bundle_unless_it_was_lost(loans):
    decision, first = loans.decisions[0], key()
    assert not checked(unzipped(decision), keys.generate(first.origin).public).ok
    sequencer.rotate()
    assert checked(unzipped(decision), first).ok
    sequencer.rotate(lost=True)
    assert [checked(unzipped(decision), one).ok for one in (first, key())] == [False, True]


def test_an_erased_decisions_bundle_holds_without_its_input_or_reasons(loans):
    decision = loans.flags[0].decision
    erasure.erase_decisions([decision], by=None)
    files = unzipped(decision)
    assert not [name for name in files if name.startswith(("input/", "notes/"))]
    found = checked(files, key())
    assert (found.ok, found.erased, found.flags) == (True, True, 1)


def test_evidence_that_was_tampered_with_is_not_handed_out(loans):
    decision = loans.decisions[0]
    with triggers.lifted():
        Explanation.objects.update(prediction="grant")
    with pytest.raises(Conflict, match="differs from what the ledger recorded"):
        bundles.bundle_of(decision, by=None)
