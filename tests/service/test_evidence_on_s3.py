import pytest
from django.core.files.storage import default_storage

from casebase import backups, erasure, files
from casebase.models import UNDER_WAY, Job
from casebase.verification import verify
from tests.conftest import finish
from tests.service.conftest import needs
from tests.service.stack import Stack, free_port, listening, until


@pytest.fixture
def bucket(settings):
    """Keep files on a local S3 server, and return the folder behind it."""
    needs("rclone")
    with Stack(celery=False) as stack:
        port, folder = free_port(), stack.folder / "s3" / "audit"
        folder.mkdir(parents=True)
        stack.commands["s3"] = ["rclone", "serve", "s3", "s3", f"--addr=127.0.0.1:{port}", "--auth-key=key,secret"]
        stack.start("s3")
        until(lambda: listening(port), "S3 to start")
        options = {"bucket_name": "audit", "endpoint_url": f"http://127.0.0.1:{port}", "region_name": "us-east-1"}
        storage = {
            "BACKEND": "storages.backends.s3.S3Storage",
            "OPTIONS": options | {"access_key": "key", "secret_key": "secret"},
        }
        settings.STORAGES = settings.STORAGES | {"default": storage}
        settings.CASETRACE_HOME = stack.folder / "home"
        yield folder


def test_erasing_verifying_and_backing_up_reach_remote_files(transactional_db, bucket, loans, settings, tmp_path):
    def holders():
        paths = [*bucket.rglob("*"), *settings.CASETRACE_HOME.rglob("*")]
        return [path for path in paths if path.is_file() and b"L777" in path.read_bytes()]

    weights = loans.run.checkpoints.last().weights
    files.put(loans.project.pk, lambda path: path.write_text("A killed job's copy of L777"))
    assert len(holders()) == 3
    erasure.erase_instances(loans.dataset, [777], by=None)
    assert holders() == []
    finish(Job.objects.get(state__in=UNDER_WAY))
    assert verify().problems == []
    name = files.name_of(loans.project.pk, weights)
    default_storage.delete(name)
    assert [problem.id for problem in verify().problems] == [name]
    with (tmp_path / "backup.zip").open("wb") as file:
        assert backups.back_up(file).missing == [name]
