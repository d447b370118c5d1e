import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.contrib.auth import authenticate
from django.core.management import call_command
from django.db import connection

from casebase import backups, decisions, erasure, files, ledger, projects, replays, restoring, shards
from casebase.access import Conflict
from casebase.erasure import purging
from casebase.ledger import keys, triggers
from casebase.models import Dataset, Decision, Entry, Explanation, Project, SigningKey
from casebase.verification import verify
from casetrace.errors import Refused
from casetrace.evidence.signatures import SignedCheckpoint
from casetrace.explanations import ExplainOptions
from tests.conftest import PASSWORD, finish
from tests.service.stack import Stack, program


@pytest.fixture
def back_up(transactional_db, tmp_path):
    def write(progress=lambda *_: None):
        with (tmp_path / "backup.zip").open("wb") as file:
            write.manifest = backups.back_up(file, progress)
        return tmp_path / "backup.zip"

    return write


@pytest.fixture
def move_house(settings, tmp_path):
    """Leave the database empty and take a new home, with a secret of its own. Return the old keys folder."""

    def move():
        old = keys.folder()
        call_command("flush", interactive=False)
        settings.CASETRACE_HOME, settings.MEDIA_ROOT = tmp_path / "new", tmp_path / "new" / "files"
        settings.SECRET_KEY = "another secret"
        return old

    return move


def elsewhere(work):
    def apart():
        work()
        connection.close()

    with ThreadPoolExecutor(1) as pool:
        pool.submit(apart).result()


def test_a_restored_case_base_verifies_replays_and_carries_on_with_its_key(back_up, move_house, shapes, member):
    assert shapes.flags
    member("reviewer")
    queued = decisions.submit_decisions(shapes.run, shapes.instances, ExplainOptions(), by=None)
    path, before = back_up(), verify()
    assert not [name for name in zipfile.ZipFile(path).namelist() if "pem" in name or "secret" in name]
    saved = SignedCheckpoint.parse(back_up.manifest.checkpoint)
    assert restoring.restore(path, move_house(), [saved]) == before
    finish(queued[0].job)
    found = replays.results_of(finish(replays.start_replay(list(Decision.objects.all()), by=None)))
    assert [one.result for one in found] == ["identical"] * 40
    assert authenticate(username="reviewer", password=PASSWORD)
    assert (ledger.sealed_state().unsealed, SigningKey.objects.count(), verify([saved]).ok) == (0, 1, True)


def test_without_the_old_key_a_new_one_takes_over_and_unsealed_entries_are_kept(
    back_up, move_house, project, monkeypatch
):
    ledger.seal()
    projects.create_project("late", by=None)
    with monkeypatch.context() as patch:
        patch.setattr(ledger, "sealed_state", ledger.state)
        path = back_up()
    move_house()
    found = restoring.restore(path)
    assert (found.ok, found.unsealed) == (True, 1)
    assert "A new key signs from now on" in found.notes[-1]
    assert [change.lost for change in ledger.state().key_changes] == [True]
    assert (verify().ok, verify().unsealed) == (True, 0)


def test_a_backup_during_an_erasure_holds_up_no_writer_and_is_whole(back_up, move_house, loans):
    assert loans.decisions

    def erase_once(*_):
        if not erased:
            erased.append(True)
            elsewhere(lambda: erasure.erase_instances(loans.dataset, [7], by=None))

    erased = []
    path = back_up(erase_once)
    assert back_up.manifest.missing == []
    assert restoring.restore(path, move_house()).problems == []
    assert shards.read(Dataset.objects.get()).ids.to_pylist()[6:9] == ["L6", None, "L8"]


def test_verify_raises_no_false_alarm_while_the_case_base_changes(transactional_db, loans):
    pending, steps = list(loans.decisions), set()

    def change(step, *_):
        if step not in steps:
            steps.add(step)
            elsewhere(lambda: decisions.confirm_decision(pending.pop(), by=None))
            elsewhere(lambda: erasure.erase_instances(loans.dataset, [len(pending)], by=None))
            elsewhere(ledger.seal)

    ledger.seal()
    assert verify(progress=change).problems == []
    assert len(steps) == 4


def test_an_older_backup_in_the_same_home_says_what_it_lacks(back_up, project):
    path = back_up()
    projects.create_project("later", by=None)
    ledger.seal()
    with pytest.raises(Conflict, match="not empty"):
        restoring.restore(path)
    call_command("flush", interactive=False)
    found = restoring.restore(path)
    assert found.ok
    assert "went on after this backup, to 3 entries" in found.notes[0]


def test_an_old_copy_of_the_database_does_not_sweep_away_newer_files(back_up, loans):
    assert loans.dataset
    path, weights = back_up(), files.path_of(loans.project.pk, loans.run.checkpoints.last().weights)
    latest, witness = ledger.sealed_state().checkpoint, keys.witness_path(SigningKey.objects.get().public)
    call_command("flush", interactive=False)
    restoring.restore(path)
    witness.write_text(latest, "utf-8")
    assert (purging.sweep_orphans(loans.project.pk), weights.exists()) == (False, True)


def test_a_damaged_backup_is_refused_and_leaves_nothing_behind(back_up, move_house, loans, settings):
    last = max(one.weights for one in loans.run.checkpoints.all())
    weights, path = files.path_of(loans.project.pk, last).read_bytes(), back_up()
    whole = path.read_bytes()
    move_house()
    for damaged in (whole.replace(weights, weights[::-1]), whole[: len(whole) // 2], b"not a zip"):
        path.write_bytes(damaged)
        with pytest.raises(Refused, match="is not a backup, or is damaged"):
            restoring.restore(path)
        assert not Project.objects.exists()
        assert not [path for path in settings.MEDIA_ROOT.rglob("*") if path.is_file()]


def test_a_backup_of_tampered_evidence_does_not_verify_and_is_not_signed_again(back_up, move_house, loans):
    explanation = loans.decisions[0].explanation
    with triggers.lifted():
        Explanation.objects.filter(pk=explanation.pk).update(prediction="grant")
    files.path_of(loans.project.pk, loans.run.held_out).unlink()
    path = back_up()
    assert back_up.manifest.missing == [files.name_of(loans.project.pk, loans.run.held_out)]
    move_house()
    assert [problem.kind for problem in restoring.restore(path).problems] == ["explanation", "file"]
    assert not Entry.objects.filter(action="key.replaced").exists()


@pytest.mark.skipif(not program("initdb"), reason="PostgreSQL is not installed")
def test_a_backup_moves_a_case_base_to_postgresql_or_from_it(back_up, loans):
    assert loans.flags
    path, before = back_up(), verify()
    with Stack(celery=connection.vendor == "sqlite") as stack:
        stack.prepare()
        restored = stack.cli("restore", path, "--keys", keys.folder())
        assert (restored["ok"], restored["checkpoint"]) == (True, before.checkpoint)
        stack.cli("user", "add", "newcomer")
        assert stack.cli("verify")["entries"] == before.entries + 1
