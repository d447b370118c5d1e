from datetime import date

from casebase.reports import periods, records, schedules
from tests.auditor.walk import OWNERS, READERS, REVIEWERS, Visit
from tests.conftest import finish

PAGES, API = "/projects/{project}/reports", "/api/v1/projects/{project}"
SCHEDULE = {"name": "Weekly", "cron": "@weekly", "time_zone": "UTC"}


def report(world):
    """Of a quiet day, which needs no replay."""
    period = periods.of_days(date(2020, 1, 1), date(2020, 1, 1), "UTC")
    return records.result_of(finish(records.start_report(world.project, period, by=None))).id


def schedule(world):
    return schedules.add_schedule(world.project, "Daily", "@daily", "UTC", ["audit@example.org"], by=None).id


PLACES = {"report": report, "schedule": schedule}
VISITS = [
    Visit("GET", PAGES + "/", READERS),
    Visit("POST", PAGES + "/make/", REVIEWERS, data={"first": "2020-01-01", "last": "2020-01-31"}),
    Visit("GET", PAGES + "/{report}/", READERS),
    Visit("GET", PAGES + "/{report}/report.pdf", READERS),
    Visit("POST", PAGES + "/{report}/resend/", OWNERS, status=409),
    Visit("GET", PAGES + "/schedules/new/", OWNERS),
    Visit("POST", PAGES + "/schedules/add/", OWNERS, data=SCHEDULE),
    Visit("GET", PAGES + "/schedules/{schedule}/", OWNERS),
    Visit("POST", PAGES + "/schedules/{schedule}/edit/", OWNERS, data=SCHEDULE),
    Visit("POST", PAGES + "/schedules/{schedule}/pause/", OWNERS),
    Visit("POST", PAGES + "/schedules/{schedule}/resume/", OWNERS),
    Visit("POST", PAGES + "/schedules/{schedule}/remove/", OWNERS),
    Visit("GET", API + "/reports/", READERS),
    Visit("POST", API + "/reports/", REVIEWERS, data={"first": "2020-01-01"}),
    Visit("GET", API + "/reports/{report}/", READERS),
    Visit("GET", API + "/reports/{report}/report.json", READERS),
    Visit("GET", API + "/reports/{report}/report.pdf", READERS),
    Visit("POST", API + "/reports/{report}/resend/", OWNERS, status=409),
    Visit("GET", API + "/schedules/", READERS),
    Visit("POST", API + "/schedules/", OWNERS, data=SCHEDULE),
    Visit("GET", API + "/schedules/{schedule}/", READERS),
    Visit("PATCH", API + "/schedules/{schedule}/", OWNERS, data={"paused": True}),
    Visit("DELETE", API + "/schedules/{schedule}/", OWNERS),
]
