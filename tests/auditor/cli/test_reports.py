import hashlib
import json

import pytest

from casebase.models import Report


def test_a_report_is_written_in_the_format_that_its_file_name_asks_for(casetrace, loans, tmp_path):
    loans.decide()
    (made,) = casetrace("report", "--out", tmp_path / "report.PDF")
    assert made["decisions"] == 20
    assert hashlib.sha256((tmp_path / "report.PDF").read_bytes()).hexdigest() == made["pdf"]
    for name in ("report.json", "report.html"):
        casetrace("report", "--id", made["report"], "--out", tmp_path / name)
    assert json.loads((tmp_path / "report.json").read_bytes())["findings"]["decisions"]["count"] == 20
    assert "20 decisions were submitted" in (tmp_path / "report.html").read_text("utf-8")
    assert casetrace("reports") == [made]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--out", "report.docx"], "has to end in"),
        (["--out", "nowhere/report.pdf"], "no folder"),
        (["--from", "2020-02-02", "--to", "2020-02-01"], "cannot start"),
        (["--time-zone", "CEST"], "not a time zone"),
        (["--id", "12"], "no report"),
    ],
)
def test_a_bad_request_records_no_report(casetrace, arguments, cause):
    assert cause in casetrace("report", *arguments, status=2)
    assert not Report.objects.exists()


def test_a_schedule_is_added_run_changed_and_removed(casetrace, clock, smtp):
    options = ["--cron", "0 6 * * *", "--time-zone", "Asia/Tokyo", "--recipient", "audit@example.org"]
    assert casetrace("schedule", "add", "Daily", *options)[0]["next"] == "2031-03-10T21:00:00Z"
    clock.advance(days=2)
    smtp.refusing = {"audit@example.org"}
    first, second = casetrace("schedule", "run")
    assert first["end"] == second["start"]
    assert "Mailbox is busy" in casetrace("reports", as_json=False)
    smtp.refusing = set()
    assert casetrace("schedule", "resend", first["report"])[0]["deliveries"][0]["state"] == "sent"
    (paused,) = casetrace("schedule", "edit", "Daily", "--pause")
    assert (paused["next"], paused["recipients"]) == (None, ["audit@example.org"])
    assert casetrace("schedule", "edit", "Daily", "--no-recipients")[0]["recipients"] == []
    casetrace("schedule", "remove", "Daily")
    assert casetrace("schedule", "list") == []
