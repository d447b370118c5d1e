"""Small real projects. Nothing is mocked: `finish(job)` runs a job here, as a waiting command would."""

from dataclasses import dataclass
from functools import cached_property

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.db.backends.base.operations import BaseDatabaseOperations

from casebase import datasets, decisions, flags, projects, runs, uploads
from casebase.ledger import triggers
from casebase.models import Decision, Project, Role
from casetrace.data.readers import read_inputs
from casetrace.data.schema import ReadOptions
from casetrace.explanations import ExplainOptions
from casetrace.recipes import Architecture, DecisionRule, Recipe
from tests import samples
from workers.embedded import see_through as finish

pytest_plugins = ["tests.reporting"]

PASSWORD = "correct horse battery"


@pytest.fixture(scope="session", autouse=True)
def _flush_past_the_triggers():
    """Transactional tests end by emptying the tables, which the triggers would refuse."""
    flush = BaseDatabaseOperations.execute_sql_flush
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(BaseDatabaseOperations, "execute_sql_flush", triggers.lifted()(flush))
        yield


def pytest_collection_modifyitems(items):
    """A test of the other database is left out, which is no skip: the suite runs on both."""
    items[:] = [item for item in items if all(connection.vendor in mark.args for mark in item.iter_markers("only_on"))]


@pytest.fixture
def project(db):
    return projects.create_project("default", by=None)


@pytest.fixture
def member(project):
    """`member("reviewer")` is the user of that name and role. `member("outsider")` has an account and no role."""

    def get(role):
        if user := User.objects.filter(username=role).first():
            return user
        user = User.objects.create_user(role, password=PASSWORD)
        if role != "outsider":
            projects.set_role(project, user, Role(role), by=None)
        return user

    return get


@dataclass
class Audit:
    """The loop, a step at a time. Each step is taken when it is first needed."""

    project: Project
    name: str
    data: object
    queries: object
    architecture: Architecture
    recipe: Recipe

    @cached_property
    def dataset(self):
        upload = uploads.receive_path(self.project, self.data, by=None)
        finish(datasets.start_import(upload, self.name, ReadOptions(), by=None))
        return self.project.dataset_set.get(name=self.name)

    @cached_property
    def run(self):
        return self.train(f"{self.name}-1")

    def train(self, name, recipe=None, rule=None, by=None):
        recipe, rule = recipe or self.recipe, rule or DecisionRule()
        finish(runs.start_training(self.dataset, name, self.architecture, recipe, rule, by=by))
        return self.project.run_set.get(name=name)

    @cached_property
    def instances(self):
        return read_inputs(self.queries, self.dataset.schema, labelled=False).instances

    def decide(self, run=None, options=None, by=None):
        submitted = decisions.submit_decisions(run or self.run, self.instances, options or ExplainOptions(), by=by)
        finish(submitted[0].job)
        return [Decision.objects.get(pk=decision.pk) for decision in submitted]

    @cached_property
    def decisions(self):
        """The first five are the ones that the planted cause makes wrong. Their `outcome` is the right label."""
        return self.decide()

    @cached_property
    def flags(self):
        wrong = [one for one in self.decisions[:5] if one.explanation.prediction != one.outcome]
        return [flags.flag_decision(one, by=None, expected=one.outcome, reason="Unwarranted.") for one in wrong]


@pytest.fixture
def loans(project, tmp_path):
    """A table with a planted bias."""
    data, queries = samples.write_loans(tmp_path)
    return Audit(project, "loans", data, queries, Architecture(hidden=(16,)), Recipe(epochs=4, lr=0.03))


@pytest.fixture
def shapes(project, tmp_path):
    """Small images with a planted backdoor."""
    data, queries = samples.write_shapes(tmp_path)
    cnn = Architecture("cnn", hidden=(16,), channels=(4,))
    return Audit(project, "shapes", data, queries, cnn, Recipe(epochs=4, batch_size=32, lr=0.01))
