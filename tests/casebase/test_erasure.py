import csv
import re
import struct
import subprocess
import time
import weakref
from collections import Counter
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from django.core.files.storage import FileSystemStorage
from django.db import connection

from casebase import analyses, bulk, datasets, decisions, erasure, files, flags, indexes, ledger, runs, shards, uploads
from casebase.access import Conflict, Forbidden
from casebase.erasure import purging
from casebase.erasure.scrubbing import scrub
from casebase.leases import Lease, LeaseLost
from casebase.models import UNDER_WAY, Decision, Entry, Erasure, Input, Job
from casebase.verification import verify
from casetrace.data.records import from_records
from casetrace.data.schema import ReadOptions
from casetrace.errors import Refused
from casetrace.explanations import ExplainOptions
from tests.conftest import finish
from workers import forgetting, loading
from workers.execution import execute

ROW = 40


@pytest.fixture
def found(transactional_db, project, settings):
    """Search the bytes of the project's files and of the database's own."""

    def search(*needles):
        home = settings.CASETRACE_HOME
        paths = [
            path for top in ("database", "tmp", f"files/projects/{project.pk}") for path in (home / top).rglob("*")
        ]
        # Closing a file that SQLite has open would drop this process's locks on it.
        stored = [read_elsewhere(path) for path in paths if path.is_file()] + postgres_files()
        return [needle for needle in needles if any(needle in data for data in stored)]

    return search


def read_elsewhere(path):
    return subprocess.check_output(["cat", path]) if "database" in path.parts else path.read_bytes()


def postgres_files():
    if connection.vendor != "postgresql":
        return []
    with connection.cursor() as cursor:
        cursor.execute("CHECKPOINT")
        cursor.execute(
            "SELECT pg_read_binary_file(pg_relation_filepath(oid)) FROM pg_class "
            "WHERE NOT relisshared AND pg_relation_filepath(oid) IS NOT NULL"
        )
        return [bytes(data) for (data,) in cursor.fetchall()]


def work():
    while job := Job.objects.filter(state__in=UNDER_WAY, parent=None).order_by("id").first():
        finish(job)


def purged():
    """Other databases' transactions can hold PostgreSQL up."""
    for _ in range(600):
        erasure.purge()
        if not Erasure.objects.filter(purged=None).exists():
            return True
        time.sleep(0.1)
    return False


def single_out(loans):
    with loans.data.open() as file:
        rows = list(csv.DictReader(file))
    rows[ROW] |= {"id": "Applicant-Zyxw", "income": "61.234567", "region": "Qwertyshire"}
    with loans.data.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return b"Applicant-Zyxw", b"Qwertyshire", b"61.234567", struct.pack("<d", 61.234567)


def test_an_erased_input_is_in_no_file_and_the_ledger_still_verifies(found, loans):
    record = {"income": 77.765432, "debt": 1, "region": "north"}
    instances = from_records(loans.dataset.schema, [record])
    (decision,) = decisions.submit_decisions(loans.run, instances, ExplainOptions(), by=None, references=["Case-Zyxw"])
    neighbour = loans.flags[0].decision
    work()
    decision = Decision.objects.get(pk=decision.pk)
    other = {"grant": "refuse", "refuse": "grant"}[decision.explanation.prediction]
    flags.comment_on(flags.flag_decision(decision, by=None, expected=other, reason="Said Qwerty."), "Asdfgh.", by=None)
    detail = finish(decisions.start_detail(decision, ExplainOptions(), by=None))
    uploads.receive(loans.project, "queries.csv", BytesIO(b"income\n77.765432\n"), by=None)
    secrets = [b"Case-Zyxw", b"77.765432", b"Said Qwerty", b"Asdfgh", bytes(decision.input.salt)]
    assert found(*secrets) == secrets
    erasure.erase_decisions([decision], by=None)
    assert purged()
    assert found(*secrets) == []
    assert (detail.result is None, Job.objects.get(pk=detail.pk).result is None) == (False, True)
    assert Decision.objects.get(pk=neighbour.pk).input.reference == "Q0"
    assert verify().problems == []
    assert Entry.objects.get(action="input.erased").detail == {"decision": str(decision.id)}


@pytest.mark.only_on("sqlite", reason="It is about SQLite's pages")
def test_nothing_is_left_where_sqlite_rearranged_its_pages(transactional_db, project):
    def copies():
        connection.cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return Counter(
            re.findall(r"ref-\w{16}", read_elsewhere(Path(connection.settings_dict["NAME"])).decode("latin-1"))
        )

    random = np.random.default_rng(0)
    references = [f"ref-{random.bytes(8).hex()}" for _ in range(16_000)]
    bulk.insert([Input(id=str(n), project=project, salt=b"1", reference=one) for n, one in enumerate(references)])
    # A reference is in the table and in its index. A third copy is stale.
    erased = {reference for reference, count in copies().items() if count > 2}
    Input.objects.filter(reference__in=erased).update(salt=b"", **Input.blank)
    assert erased & copies().keys()
    assert scrub(inputs=True)
    assert not erased & copies().keys()
    assert set(Input.objects.exclude(reference="").values_list("reference", flat=True)) == set(references) - erased


def test_an_erased_instance_is_in_no_file_index_or_encoding(found, loans):
    secrets = list(single_out(loans))
    twin = indexes.twin(loans.run, ExplainOptions())
    secrets.append(twin.vectors[twin.places[ROW]].tobytes())
    upload = uploads.receive_path(loans.project, loans.data, by=None)
    finish(datasets.start_preview(upload, ReadOptions(), by=None))
    files.put(loans.project.pk, lambda path: path.write_bytes(b"a killed job's copy of Qwertyshire"))
    before = shards.read(loans.dataset, np.array([ROW - 1, ROW + 1]))
    assert found(*secrets) == secrets
    erasure.erase_instances(loans.dataset, [ROW], by=None)
    work()
    assert purged()
    assert found(*secrets) == []
    assert shards.read(loans.dataset, np.array([ROW - 1, ROW + 1])).values == before.values
    assert ROW not in indexes.trajectories(loans.run).rows
    assert loans.decide(options=ExplainOptions(top=1000))[0].explanation.cited
    assert verify().problems == []


def test_an_erased_picture_goes_from_the_traces_that_it_was_part_of(found, shapes):
    trace = analyses.result_of(finish(analyses.start_trace(shapes.flags, by=None)))
    row = trace.result["instances"][0]["row"]
    pixels = shards.read(shapes.dataset, np.array([row])).array().tobytes()
    assert found(pixels) == [pixels]
    erasure.erase_instances(shapes.dataset, [row], by=None)
    assert found(pixels) == []
    trace.traits.refresh_from_db()
    assert analyses.read_traits(trace.traits) is None
    assert verify().problems == []


def test_a_validation_sets_row_is_erased_and_marks_no_run(loans):
    upload = uploads.receive_path(loans.project, loans.queries, by=None)
    rule = loans.run.rule
    finish(
        runs.start_training(loans.dataset, "own", loans.architecture, loans.recipe, rule, by=None, validation=upload)
    )
    run = loans.project.run_set.get(name="own")
    erasure.erase_instances(run.validation, [2], by=None)
    assert shards.read(run.validation).ids.to_pylist()[:4] == ["Q0", "Q1", None, "Q3"]
    assert len(loading.load(run.id).validation_instances) == 19
    assert not erasure.learnt_from(run)
    assert verify().problems == []


def test_a_training_under_way_starts_again_without_the_instance(loans):
    job = runs.start_training(loans.dataset, "under-way", loans.architecture, loans.recipe, loans.run.rule, by=None)
    lease = Lease.claim(Job.objects.filter(pk=job.pk))

    def erase_after_an_epoch(*_):
        if files.listing(f"scratch/{job.pk}"):
            erasure.erase_instances(loans.dataset, [ROW], by=None)

    lease.watch = erase_after_an_epoch
    execute(lease)
    assert not loans.project.run_set.filter(name="under-way").exists()
    finish(job)
    restarted, later = loans.project.run_set.get(name="under-way"), loans.train("later")
    assert [one.weights for one in restarted.checkpoints.all()] == [one.weights for one in later.checkpoints.all()]
    assert [erasure.learnt_from(run).count() for run in (loans.run, restarted)] == [1, 0]


def test_an_index_that_was_being_built_is_not_kept(loans):
    loaded = loading.load(loans.run.id)
    assert len(loaded.training.inputs.read(np.array([ROW])))
    erasure.erase_instances(loans.dataset, [ROW], by=None)
    with pytest.raises(LeaseLost):
        loaded.explainer.prepare(ExplainOptions())
    assert not loans.run.indexes.exists()


def test_files_that_a_running_job_has_yet_to_name_are_left_alone(loans):
    job = analyses.start_suspects(loans.run, by=None)
    lease = Lease.claim(Job.objects.filter(pk=job.pk))
    path = files.path_of(loans.project.pk, files.put(loans.project.pk, lambda path: path.write_text("weights")))
    assert (purging.sweep_orphans(loans.project.pk), path.exists()) == (False, True)
    lease.finish()
    assert (purging.sweep_orphans(loans.project.pk), path.exists()) == (True, False)
    assert verify().problems == []


def test_an_idle_worker_lets_go_of_its_warm_runs_and_its_copies(loans, settings):
    warm = weakref.ref(loading.warm(loans.run.id))
    names = [files.name_of(loans.project.pk, digest) for digest in (loans.dataset.commitments, "0" * 64)]
    copies = FileSystemStorage(Path(settings.CASETRACE_HOME, "copies"))
    for name in names:
        copies.save(name, BytesIO(b"values"))
    assert warm() is not None
    forgetting.forget()
    assert warm() is None
    assert list(map(copies.exists, names)) == [True, False]


def test_a_marked_run_is_retrained_without_the_instance(loans):
    held_out = int(runs.held_out_rows(loans.run)[0])
    erasure.erase_instances(loans.dataset, [held_out], by=None)
    with pytest.raises(Conflict, match="not trained on any erased"):
        erasure.start_retraining(loans.run, "clean", by=None)
    erasure.erase_instances(loans.dataset, [ROW], by=None)
    assert [one.row for one in erasure.learnt_from(loans.run)] == [ROW]
    finish(erasure.start_retraining(loans.run, "clean", by=None))
    child = loans.run.children.get()
    assert (child.name, child.recipe, child.held_out) == ("clean", loans.run.recipe, loans.run.held_out)
    assert child.encoding != loans.run.encoding
    assert child.checkpoints.last().weights != loans.run.checkpoints.last().weights
    assert not erasure.learnt_from(child)


def test_only_an_owner_erases_and_a_repeat_or_a_bad_row_changes_nothing(loans, member):
    with pytest.raises(Forbidden):
        erasure.erase_decisions(loans.decisions[:1], by=member("engineer"))
    with pytest.raises(Forbidden):
        erasure.erase_instances(loans.dataset, [ROW], by=member("engineer"))
    with pytest.raises(Refused, match="no row 800"):
        erasure.erase_instances(loans.dataset, [ROW, 800], by=member("owner"))
    assert not Erasure.objects.exists()
    for _ in range(2):
        erasure.erase_decisions(loans.decisions[:1], by=member("owner"))
        erasure.erase_instances(loans.dataset, [ROW], by=member("owner"))
    assert Erasure.objects.count() == 2
    ledger.seal()
    assert verify().problems == []
