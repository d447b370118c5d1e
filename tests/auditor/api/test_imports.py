"""The Recorder and the Client, against a real server."""

import socket

import httpx
import pytest
import torch

import casetrace
from casebase import factories, projects
from casebase.models import Job, Run, Upload
from casetrace.api.imports import RunImport
from casetrace.client import ServerError, imports
from casetrace.recording import uploads
from tests import own_models
from tests.conftest import finish


class Unreliable(httpx.HTTPTransport):
    """Loses the answer to some parts, and goes down after `lasts` of them."""

    def __init__(self, lasts):
        super().__init__()
        self.lasts, self.offsets = lasts, []

    def handle_request(self, request):
        if len(self.offsets) >= self.lasts:
            raise httpx.ConnectError("down")
        response = super().handle_request(request)
        if request.method == "PUT" and response.status_code == 200:
            self.offsets.append(int(request.url.params["offset"]))
            if len(self.offsets) % 2:
                response.close()
                raise httpx.ReadError("lost")
        return response


@pytest.fixture
def connect(live_server, project, member, monkeypatch):
    monkeypatch.setattr(uploads, "_WAIT", 0)
    factories.register_factory(project, "loans", "tests.own_models:loan_model")
    _, token = projects.issue_token(project, member("engineer"), "training", by=None)

    def client(url=live_server.url, transport=None):
        made = casetrace.Client(url, token, retries=1)
        made.transport.pause = 0
        made.transport.http = httpx.Client(
            base_url=made.transport.http.base_url, headers=made.transport.http.headers, transport=transport
        )
        return made

    return client


def record(folder, client):
    frame, model = own_models.loans(), own_models.LoanNetwork()
    data = own_models.as_dataset(frame)
    with casetrace.Recorder(
        folder, model, data, rows=frame, label="outcome", client=client, architecture="loans"
    ) as kept:
        for _ in own_models.fit(model, data, casetrace.Recipe(epochs=3, lr=0.03)):
            kept.checkpoint()


def test_a_recorder_with_a_client_leaves_a_run_on_the_server(connect, tmp_path, caplog):
    record(tmp_path / "nightly", connect())
    assert finish(Job.objects.get()).result["checked"] >= 32
    assert (Run.objects.get().name, Run.objects.get().checkpoints.count()) == ("nightly", 3)
    assert not Upload.objects.exists()
    assert not caplog.records


def test_a_server_that_is_down_neither_stops_a_training_nor_loses_it(connect, tmp_path, caplog):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        record(tmp_path / "nightly", connect(f"http://127.0.0.1:{unheard.getsockname()[1]}"))
    assert "client.import_run(" in caplog.text
    finish(Job.objects.get(pk=connect().start_run_import(tmp_path / "nightly", architecture="loans").job))
    assert Run.objects.get().checkpoints.count() == 3


def test_an_upload_that_is_cut_off_sends_no_part_twice(connect, tmp_path, monkeypatch):
    monkeypatch.setattr(imports, "_PART", 100)
    (path := tmp_path / "data").write_bytes(bytes(range(256)) * 3)
    with pytest.raises(ServerError):
        connect(transport=(first := Unreliable(lasts=4))).upload_in_parts(path)
    connect(transport=(second := Unreliable(lasts=99))).upload_in_parts(path)
    assert first.offsets + second.offsets == list(range(0, 768, 100))
    assert Upload.objects.get().received == 768


def test_the_server_never_opens_a_pickle_and_the_client_converts_its_own(connect, tmp_path):
    client = connect()
    own_models.loans().to_csv(tmp_path / "loans.csv", index=False)
    torch.save({"model": own_models.LoanNetwork().state_dict()}, path := tmp_path / "final.pt")
    asked = RunImport(
        "raw", (client.upload(path),), casetrace.Architecture("loans"), training=client.upload(tmp_path / "loans.csv")
    )
    job = client.transport.send("POST", "run-imports/", body=asked).json()["job"]
    with pytest.raises(casetrace.Refused, match="not a whole safetensors"):
        finish(Job.objects.get(pk=job))
    asked = RunImport("raw", (client.upload_in_parts(path),), asked.architecture, training=asked.training)
    finish(Job.objects.get(pk=client.transport.send("POST", "run-imports/", body=asked).json()["job"]))
    assert Run.objects.get().name == "raw"


@pytest.mark.parametrize("model", ["tests.own_models:loan_model", "tests/own_models.py:loan_model"])
def test_a_request_cannot_name_code_to_import(connect, tmp_path, model):
    record(tmp_path / "nightly", connect())
    started = connect().start_run_import(tmp_path / "nightly", architecture=model, name="other")
    with pytest.raises(casetrace.Refused, match="There is no model"):
        finish(Job.objects.get(pk=started.job))
