import os
import subprocess
import sys

from casebase.ledger import triggers
from casebase.models import Entry, Explanation


def test_a_command_leaves_the_ledger_sealed_and_verify_names_what_is_wrong(casetrace, loans, tmp_path):
    decision = loans.decisions[0]
    casetrace("flag", decision.id, "--expected", "grant", "--reason", "Unfair.")
    assert not Entry.objects.filter(position=None).exists()
    saved = tmp_path / "checkpoint.txt"
    saved.write_text(casetrace("ledger", "checkpoint", as_json=False), "utf-8-sig", newline="\r\n")
    assert casetrace("verify", "--checkpoint", saved)[0]["ok"]
    assert "checkpoint.txt: This is not a ledger's public key" in casetrace("verify", "--key", saved, status=2)
    assert casetrace("replay", decision.id)[0]["result"] == "identical"
    triggers.remove()
    Explanation.objects.filter(decision=decision).update(
        result_json=decision.explanation.result_json | {"prediction": "x"}
    )
    assert f"explanation {decision.explanation.id} differs" in casetrace("verify", status=1, as_json=False)
    assert casetrace("replay", decision.id, status=1)[0]["differences"][0]["field"] == "prediction"
    assert casetrace("ledger", "protect")[0]["restored"] > 0
    assert not triggers.missing()


def test_evidence_is_checked_on_a_machine_with_no_database(casetrace, loans, tmp_path):
    bundle, key, notice = tmp_path / "evidence.zip", tmp_path / "key.txt", tmp_path / "notice.pdf"
    key.write_text(casetrace("ledger", "key", as_json=False))
    casetrace("evidence", "export", loans.decisions[0].id, "--out", bundle)
    casetrace("evidence", "notice", loans.decisions[0].id, "--out", notice)
    assert notice.read_bytes().startswith(b"%PDF")
    outside = {"PATH": os.environ["PATH"], "CASETRACE_HOME": str(tmp_path / "outside")}
    check = [sys.executable, "-m", "auditor", "evidence", "check", bundle, "--key", key]
    assert "decided refuse" in subprocess.check_output(check, env=outside, text=True)
    assert not list((tmp_path / "outside" / "database").iterdir())
    assert "not a whole zip" in casetrace("evidence", "check", notice, "--key", key, status=2)
    casetrace("ledger", "rotate", "--lost")
    key.write_text(casetrace("ledger", "key", as_json=False))
    assert not casetrace("evidence", "check", bundle, "--key", key, status=1)[0]["ok"]


def test_erasing_by_reference_and_by_id_and_retraining(transactional_db, casetrace, loans):
    decision = loans.decisions[3]
    assert "No instance has the id" in casetrace("erase", "instance", "--dataset", "loans", "--id", "L", status=2)
    assert "Name either" in casetrace("erase", "decision", status=2)
    assert "No decision has" in casetrace("erase", "decision", "--reference", "", status=2)
    assert casetrace("erase", "decision", "--reference", "Q3")[0]["erasures"][0]["decision"] == str(decision.id)
    assert casetrace("replay", decision.id, status=1)[0]["result"] == "erased"
    (erased,) = casetrace("erase", "instance", "--dataset", "loans", "--id", "L40")[0]["erasures"]
    assert (erased["row"], erased["runs"]) == (40, ["loans-1"])
    assert casetrace("run", "retrain", "loans-1", "--name", "clean")[0]["parent"] == "loans-1"
    assert casetrace("verify")[0]["ok"]
