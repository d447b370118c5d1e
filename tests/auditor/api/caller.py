"""Calling the API as a program would."""

from django.test import Client

from casebase import projects
from casebase.models import JobState
from workers.embedded import see_through

LOAN = {"income": 50, "debt": 5, "region": "south"}


class Caller:
    def __init__(self, project, user, **options):
        self.project, self.root = project, f"/api/v1/projects/{project.name}/"
        self.token, secret = projects.issue_token(project, user, "test", by=None, **options)
        self.http = Client(headers={"Authorization": f"Bearer {secret}"})

    def get(self, path, **query):
        return self.http.get(self.root + path, query or None)

    def send(self, method, path, body=None, **options):
        options = {"content_type": "application/json", **options}
        return getattr(self.http, method)(self.root + path, {} if body is None else body, **options)

    def post(self, path, body=None, **options):
        return self.send("post", path, body, **options)

    def put(self, path, body):
        return self.send("put", path, body)

    def upload(self, path, file):
        with file.open("rb") as opened:
            return self.http.post(self.root + path, {"file": opened})

    def every(self, path, under="results", **query):
        """Follow the cursors to the end."""
        page = self.get(path, **query).json()
        return page[under] + (self.every(path, under, **query | {"cursor": page["next"]}) if page["next"] else [])

    def work(self):
        while job := self.project.jobs.filter(state=JobState.QUEUED, parent=None).order_by("id").first():
            see_through(job)


def error(response):
    assert response["Content-Type"] == "application/json"
    (problem,) = response.json().values()
    return response.status_code, problem["code"], problem["message"]


def text(response):
    return b"".join(response.streaming_content).decode("utf-8-sig")
