"""The whole loop through the Client, against a live server and a worker."""

import csv
import threading
import zipfile

import httpx
import numpy as np
import pandas as pd
import pytest
from django.db import connection

from casebase import jobs, projects
from casebase.leases import Lease
from casebase.models import Decision, Job
from casetrace import Architecture, Client, Recipe, Refused
from casetrace.api.decisions import Submission
from casetrace.api.evidence import NewErasure
from casetrace.client import RequestRefused, base, decisions
from casetrace.data.pictures import png
from casetrace.recipes import Edits
from tests import samples
from workers.execution import execute


@pytest.fixture
def worker(transactional_db):
    stop = threading.Event()

    def work():
        while not stop.wait(0.01):
            if lease := Lease.claim(Job.objects.all()):
                execute(lease)
                jobs.wake()
        connection.close()

    thread = threading.Thread(target=work)
    thread.start()
    yield
    stop.set()
    thread.join()


@pytest.fixture
def connect(live_server, transactional_db, project, member):
    def client(role, **options):
        secret = projects.issue_token(project, member(role), "test", by=None)[1]
        return Client(live_server.url, secret, **{"timeout": 300, **options})

    return client


def test_a_table_goes_from_file_to_promoted_fix(connect, worker, tmp_path, monkeypatch):
    engineer, owner, production = connect("engineer"), connect("owner"), connect("submitter")
    data, queries = samples.write_loans(tmp_path)
    assert engineer.preview(data).instances == engineer.add_dataset(data, "loans").instances == 800
    run = engineer.train("loans", "first (é)", Architecture(hidden=(16,)), Recipe(epochs=4, lr=0.03))
    assert [one.epoch for one in engineer.checkpoints(run.run)] == [1, 2, 3, 4]
    with pytest.raises(RequestRefused, match="someone else"):
        engineer.promote(run.run)
    owner.promote(run.run)

    monkeypatch.setattr(decisions, "MAX_LIMIT", 8)
    monkeypatch.setattr(base, "PAGE", 5)
    made = engineer.decide_all(pd.read_csv(queries), key="all")
    assert engineer.decide_all(pd.read_csv(queries), key="all") == made
    assert [one.twin for one in engineer.decide_file(queries).decisions] == [one.twin for one in made]
    assert [one.decision for one in engineer.decisions(order="oldest", limit=3)] == [one.decision for one in made[:3]]
    one = production.decide({"income": np.float32(80), "debt": np.nan, "region": "north"}, production_label="grant")
    assert (one.mismatch, production.input(one.decision)["debt"]) == (one.prediction != "grant", None)
    assert production.record_outcome(one.decision, "grant").outcome == "grant"
    with pytest.raises(Refused, match="inf"):
        production.decide({"income": np.inf, "debt": 1, "region": "north"})

    wronged = [one for one in made[:5] if one.prediction != one.outcome]
    flags = [owner.flag(one.decision, expected="grant", reason="Unwarranted.").flag for one in wronged]
    assert next(owner.set_members(wronged[0].decision)).row == wronged[0].longitudinal.top[0].row
    assert owner.detail(wronged[0].decision, weighting="c-ig").twin.weighting == "c-ig"
    cause = owner.instance(run.run, engineer.trace(*flags).instances[0].row)
    assert (cause.values["region"], cause.label) == ("north", "refuse")
    assert len(engineer.suspects(run.run, top=5).instances) == 5
    assert engineer.evaluate(run.run, weightings=["none"]).accuracy == pytest.approx(run.accuracy)
    assert engineer.retest(wronged[0].decision).prediction == "refuse"

    northern = engineer.instances("loans", label="refuse", column="region", value="north")
    rich = [one.row for one in northern if one.values["income"] > 60]
    planted = tuple(row for row in rich if engineer.instance(run.run, row).state == "training")
    held = engineer.remedy(*flags, name="second", edits=Edits(planted[:1]), hold=True)
    assert engineer.edit_plan(held.remedy, Edits(planted)).state == "planned"
    with engineer.export_plan(held.remedy, tmp_path / "plan.csv").open() as file:
        assert {int(one["row"]) for one in csv.DictReader(file) if one["weight"] == "0"} > set(planted)
    assert engineer.start_remedy(held.remedy).verdict == "fixed"
    assert owner.overview().awaiting_approval == [held.remedy]
    owner.promote("second")
    assert production.decide(owner.input(wronged[0].decision)).prediction == "grant"
    assert {flag.state for flag in owner.flags()} == {"remedied"}
    assert "weights.safetensors" in zipfile.ZipFile(engineer.export_run("second", tmp_path / "run.zip")).namelist()
    assert owner.roll_back().run == owner.project().live == run.run

    assert owner.replay(wronged[0].decision).holds
    assert zipfile.is_zipfile(owner.export_evidence(wronged[0].decision, tmp_path / "evidence.zip"))
    assert owner.export_report(owner.report().report, tmp_path / "report.pdf").read_bytes().startswith(b"%PDF")
    owner.erase(NewErasure(decisions=(made[-1].decision,)))
    assert owner.decision(made[-1].decision).state == "erased"
    owner.erase(NewErasure(dataset="loans", rows=(wronged[0].longitudinal.top[0].row,)))
    (gone,) = owner.run(run.run).erased_rows
    assert (owner.instance(run.run, gone).values, owner.instance(run.run, gone).input) == (None, None)
    assert gone not in [one.row for one in owner.set_members(wronged[0].decision)]
    assert owner.verify().ok


def test_images_come_from_a_folder_and_are_decided_as_files_or_arrays(connect, worker, tmp_path):
    owner, arrays = connect("owner"), np.load(samples.write_shapes(tmp_path, 100)[0])
    for number, (image, label) in enumerate(zip(arrays["x"], arrays["y"], strict=True)):
        (folder := tmp_path / "shapes" / label).mkdir(parents=True, exist_ok=True)
        (path := folder / f"{number}.png").write_bytes(png(image))
    assert owner.add_dataset(tmp_path / "shapes", "shapes").instances == 100
    with pytest.raises(Refused, match="no-such-model"):
        owner.train("shapes", "broken", Architecture("no-such-model"))
    owner.train("shapes", "first", recipe=Recipe(epochs=2))
    made = owner.decide_all([path, image, Submission(input=path.read_bytes(), reference="last")], run="first")
    assert made[0].twin == made[1].twin == made[2].twin
    assert [one.decision for one in owner.decisions(reference="last")] == [made[2].decision]


def test_a_lost_answer_makes_no_second_decision_and_a_wait_can_time_out(connect, loans):
    client, lost = connect("submitter", timeout=0.05), []

    def lose_the_first(response):
        if not lost:
            lost.append(response)
            raise httpx.ReadError("lost")

    client.transport.http.event_hooks["response"].append(lose_the_first)
    accepted = client.decide({"income": 1, "debt": 1, "region": "east"}, run=loans.run.name, wait=False)
    assert (lost[0].status_code, [decision.id for decision in Decision.objects.all()]) == (202, [accepted.decision])
    with pytest.raises(TimeoutError, match="queued"):
        client.wait(accepted.job)
