import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import IntegrityError, connection, transaction

from casebase import ledger, projects
from casebase.ledger import keys, proofs, sequencer, tree, triggers
from casebase.models import Entry, Factory, Project, Seal, SigningKey, Tile
from casebase.verification import check_seal, verify
from casetrace.errors import Refused
from casetrace.evidence import merkle
from casetrace.evidence.signatures import PublicKey, SignedCheckpoint


def append(project, count):
    taken = Factory.objects.filter(project=project).count()
    records = [Factory(project=project, name=f"f{taken + n}", path="a:b") for n in range(count)]
    ledger.record_all("factory.added", records, by=None)


def checkpoint():
    return SignedCheckpoint.parse(ledger.sealed_state().checkpoint)


def problems(*arguments):
    return " ".join(map(str, verify(*arguments).problems))


def test_proofs_from_tiles_hold_at_every_level(project, monkeypatch):
    monkeypatch.setattr(tree, "HEIGHT", 2)
    monkeypatch.setattr(tree, "WIDTH", 4)
    monkeypatch.setattr(sequencer, "_BATCH", 50)
    saved = []
    for count in (1, 1, 12, 1, 120):
        append(project, count)
        saved.append(checkpoint())
    latest, entries = saved[-1], list(Entry.objects.order_by("position"))
    assert [entry.position for entry in entries] == list(range(latest.size))
    assert latest.root == merkle.root_of(merkle.leaf_hash(bytes(entry.leaf())) for entry in entries)
    for position, one in enumerate(proofs.inclusions(entries, latest.size)):
        assert merkle.is_included(merkle.leaf_hash(one.leaf.encode()), position, latest.size, one.proof, latest.root)
    for old in saved:
        assert merkle.is_consistent(
            old.size, old.root, latest.size, latest.root, proofs.consistency(old.size, latest.size)
        )


def test_many_writers_and_sequencers_neither_fork_nor_stall_the_ledger(transactional_db):
    def work(name):
        project = projects.create_project(name, by=None)
        for count in range(12):
            with transaction.atomic():
                append(project, count)
                transaction.set_rollback(count == 5)
            ledger.seal()
        connection.close()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, "abcdef"))
    found = verify()
    assert (found.problems, found.unsealed, found.entries) == ([], 0, 1 + 6 * (1 + sum(range(12)) - 5))


@pytest.mark.only_on("postgresql", reason="SQLite has one writer at a time")
def test_an_entry_that_commits_late_takes_a_later_position_and_holds_nothing_up(transactional_db, project):
    written, sealed = threading.Event(), threading.Event()

    def slowly():
        with transaction.atomic():
            projects.create_project("slow", by=None)
            written.set()
            sealed.wait(60)
        connection.close()

    with ThreadPoolExecutor(1) as pool:
        pool.submit(slowly)
        written.wait(60)
        append(project, 3)
        assert checkpoint().size == 5
        sealed.set()
    assert checkpoint().size == 6
    assert Entry.objects.get(position=5).project.name == "slow"
    assert verify().ok


def test_the_database_refuses_to_change_or_delete_evidence(loans):
    assert loans.flags
    ledger.seal()
    statements = [f"DELETE FROM casebase_{table}" for table in ("entry", "seal", "tile", "note", "explanation", "flag")]
    statements += [
        "UPDATE casebase_explanation SET prediction = 'grant'",
        "UPDATE casebase_flag SET expected = 'refuse'",
        "UPDATE casebase_input SET reference = 'other'",
        "UPDATE casebase_entry SET actor = 'other'",
        "UPDATE casebase_entry SET position = position + 1000",
        "UPDATE casebase_tile SET hashes = substr(hashes, 33)",
        "UPDATE casebase_seal SET note = ''",
    ]
    connection.check_constraints()
    for statement in statements + ["TRUNCATE casebase_entry"] * (connection.vendor == "postgresql"):
        with pytest.raises(IntegrityError, match="Evidence cannot"), transaction.atomic():
            connection.cursor().execute(statement)
    assert verify().notes == []
    with triggers.lifted():
        assert "triggers" in verify().notes[0]


def test_an_entry_that_was_put_in_the_database_is_never_signed(project):
    ledger.seal()
    Project.objects.update(group_column="forged")
    entry = Entry.objects.get(subject=project.pk)
    entry.pk, entry.position, entry.digest = None, None, Project.objects.get().digest()
    entry.save()
    append(project, 2)
    state = ledger.sealed_state()
    assert (state.size, state.unsealed) == (4, 1)
    assert "not written by Casetrace" in problems()


def test_a_later_change_does_not_vouch_for_an_edit_and_an_entry_made_to_match(project, settings):
    ledger.seal()
    settings.SECRET_KEY = "a secret that has changed since"
    ledger.change("project.grouped", project, by=None, group_column="region")
    ledger.seal()
    with triggers.lifted():
        Project.objects.update(name="forged")
        Entry.objects.filter(action="project.grouped").update(digest=Project.objects.get().digest())
    with pytest.raises(Refused, match="does not match the ledger"):
        ledger.change("project.grouped", project, by=None, group_column="")


def test_a_copy_of_an_old_entry_cannot_put_a_record_back(project):
    first = Entry.objects.get(subject=project.pk)
    ledger.change("project.grouped", project, by=None, group_column="region")
    Project.objects.update(group_column="")
    first.pk = None
    first.save()
    ledger.seal()
    assert "an entry too many" in problems()


def test_a_tree_that_was_tampered_with_is_not_signed(project):
    ledger.seal()
    with triggers.lifted():
        Tile.objects.update(hashes=bytes(64))
    append(project, 1)
    with pytest.raises(ledger.Unsealable, match="does not match"):
        ledger.seal()
    assert not check_seal().ok


def cut_back(size):
    with triggers.lifted():
        for entry in Entry.objects.filter(position__gte=size):
            Factory.objects.filter(pk=entry.subject).delete()
            entry.delete()
        Seal.objects.filter(size__gt=size).delete()
        Tile.objects.update(hashes=bytes(Tile.objects.get().hashes)[: 32 * size])


def test_a_saved_checkpoint_catches_a_history_cut_short_or_rewritten_with_the_key(transactional_db, project):
    early = checkpoint()
    append(project, 3)
    late = checkpoint()
    cut_back(early.size)
    assert "cut short" in problems()
    keys.witness_path(SigningKey.objects.get().public).unlink()
    assert verify([early]).ok
    assert "cut short" in problems([late])
    append(project, 4)
    ledger.seal()
    assert verify([early]).ok
    assert "rewritten" in problems([late])


def test_a_history_signed_anew_with_another_key_is_caught(project, settings, tmp_path):
    saved, key, home = checkpoint(), PublicKey.parse(ledger.state().public_key), settings.CASETRACE_HOME
    with triggers.lifted():
        for model in (Seal, Tile, SigningKey):
            model.objects.all().delete()
        Entry.objects.filter(project=None).delete()
        Entry.objects.update(position=None)
    settings.CASETRACE_HOME = tmp_path
    ledger.seal()
    assert verify().ok
    assert "neither the key given" in problems((), key)
    assert "none of this ledger's keys" in problems([saved])
    settings.CASETRACE_HOME = home
    assert "not in the keys folder" in problems()


def test_after_a_rotation_the_old_public_key_still_checks_everything(transactional_db, project):
    saved, old = checkpoint(), SigningKey.objects.get().public
    append(project, 2)
    new = sequencer.rotate().public
    assert not keys.path_of(old).exists()
    assert new.signed(checkpoint().note)
    assert [verify([saved], key).ok for key in (None, old, new)] == [True] * 3
    assert [change.lost for change in ledger.state().key_changes] == [False]


def test_a_lost_keys_folder_is_replaced_and_the_ledger_shows_it(transactional_db, project, settings, tmp_path):
    saved, old = checkpoint(), SigningKey.objects.get().public
    append(project, 2)
    settings.CASETRACE_HOME, settings.SECRET_KEY = tmp_path, "another secret"
    append(project, 1)
    for sign in (ledger.seal, sequencer.rotate):
        with pytest.raises(ledger.Unsealable, match="rotate --lost"):
            sign()
    new = sequencer.rotate(lost=True, adopt=True)
    found = verify([saved])
    assert (found.ok, found.unsealed) == (True, 0)
    assert "replaced one that was lost" in found.notes[0]
    assert Entry.objects.get(action="key.replaced").detail == {"key": new.text, "adopted": 2}
    assert not verify((), old).ok
