import hashlib
from dataclasses import replace

import pytest
from django.test import Client

from casebase import projects
from casebase.models import Job, Report
from casebase.reports import periods, records
from casebase.reports.content import Summary
from tests.conftest import finish

API = "/api/v1/projects/default"


@pytest.fixture
def owner(project, member):
    _, secret = projects.issue_token(project, member("owner"), "test", by=None)
    return Client(headers={"Authorization": f"Bearer {secret}"})


def test_a_report_is_ordered_and_fetched_as_json_and_as_a_pdf(owner):
    days = {"first": "2020-03-01", "last": "2020-03-31", "time_zone": "Europe/Dublin"}
    assert owner.post(f"{API}/reports/", days, "application/json").status_code == 202
    finish(Job.objects.get())
    (listed,) = owner.get(f"{API}/reports/").json()["results"]
    assert (listed["start"], listed["end"]) == ("2020-03-01T00:00:00Z", "2020-03-31T23:00:00Z")
    address = f"{API}/reports/{listed['report']}/report"
    assert owner.get(f"{address}.json").json() == Report.objects.get().content_json
    assert hashlib.sha256(owner.get(f"{address}.pdf").getvalue()).hexdigest() == listed["pdf"]


def test_a_schedule_changes_only_in_what_is_sent(owner):
    new = {"name": "Monthly", "cron": "@monthly", "recipients": ["audit@example.org"]}
    added = owner.post(f"{API}/schedules/", new, "application/json").json()
    assert (added["cron"], added["mail_configured"]) == ("0 0 1 * *", False)
    address = f"{API}/schedules/{added['schedule']}/"
    assert owner.patch(address, {"paused": True, "cron": "soon"}, "application/json").status_code == 400
    assert owner.patch(address, {"name": "Board"}, "application/json").json() == added | {"name": "Board"}
    assert owner.delete(address).status_code == 204
    assert owner.get(address).status_code == 404


def test_two_projects_that_ask_for_the_same_period_get_a_report_each(project):
    period = periods.of_days(None, None, "UTC")
    jobs = [records.start_report(one, period, by=None) for one in (project, projects.create_project("other", by=None))]
    assert [records.result_of(finish(job)).content.project for job in jobs] == ["default", "other"]


def test_the_pages_say_that_nothing_is_mailed_and_keep_text_as_text(client, project, member):
    order = records.ReportOrder(periods.of_days(None, None, "UTC"))
    made = records.result_of(finish(records.start_report(project, order.period, by=None)))
    content = replace(made.content, id=Report().id, summary=Summary(("<b>label</b>",), (), ""))
    records.add_report(project, order, content, made.pdf, by=None)
    client.force_login(member("viewer"))
    assert "No mail server is configured" in client.get("/projects/default/reports/").text
    assert "&lt;b&gt;label" in client.get(f"/projects/default/reports/{content.id}/").text
