"""One project with a record of every kind, for tests that only need something to ask about."""

from contextlib import contextmanager
from types import SimpleNamespace

from django.contrib.auth.models import User
from django.db import transaction
from django.test import Client

from casebase import analyses, decisions, flags, jobs, projects, promotions, remedies, uploads
from casebase.models import Remedy, Role
from casetrace.api.remedies import RemedyOptions
from casetrace.recipes import Architecture, Edits, Recipe
from tests import samples
from tests.conftest import PASSWORD, Audit
from workers.embedded import see_through as finish


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def build(folder):
    """`owner` also owns the empty project `elsewhere`. `user` is a further reviewer, whom `token` belongs to."""
    project, elsewhere = (projects.create_project(name, by=None) for name in ("default", "elsewhere"))
    people = {name: User.objects.create_user(name, password=PASSWORD) for name in (*Role.values, "outsider", "spare")}
    for role in Role:
        projects.set_role(project, people[role], role, by=None)
    projects.set_role(elsewhere, people["owner"], Role.OWNER, by=None)
    world = SimpleNamespace(project=project, elsewhere=elsewhere, people=people, user=people["spare"], folder=folder)
    world.member = projects.set_role(project, world.user, Role.REVIEWER, by=None)
    world.token = projects.issue_token(project, world.user, "spare", by=None)[0]
    world.secrets = {role: projects.issue_token(project, people[role], "api", by=None)[1] for role in Role.values}
    world.secret_elsewhere = projects.issue_token(elsewhere, people["owner"], "api", by=None)[1]
    world.cookies = {name: _session_of(user) for name, user in people.items()}
    _add_images(world)
    _add_table(world)
    for decision in (world.decision, world.image_decision):
        finish(decisions.start_detail(decision, decision.explanation.options, by=None))
    promotions.promote(world.image_run, by=None)
    promotions.promote(world.run, by=None)
    project.refresh_from_db()
    return world


def _session_of(user):
    client = Client()
    client.force_login(user)
    return client.session.session_key


def _add_images(world):
    cnn, recipe = Architecture("cnn", hidden=(16,), channels=(4,)), Recipe(epochs=2, batch_size=32, lr=0.01)
    world.shapes = shapes = Audit(world.project, "shapes", *samples.write_shapes(world.folder, 150), cnn, recipe)
    world.image_dataset, world.image_run, world.image_decision = shapes.dataset, shapes.run, shapes.decisions[0]
    world.image_trace = analyses.result_of(finish(analyses.start_trace([_flag(shapes.decisions[1])], by=None)))


def _add_table(world):
    mlp, recipe = Architecture(hidden=(16,)), Recipe(epochs=3, lr=0.03)
    world.loans = loans = Audit(world.project, "loans", *samples.write_loans(world.folder, 300), mlp, recipe)
    world.dataset, world.run, world.decision = loans.dataset, loans.run, loans.decisions[-1]
    world.own_decision = loans.decide(by=world.people["submitter"])[0]
    world.expected, world.job, world.flag = _other_label(world.decision), world.decision.job, _flag(loans.decisions[0])
    world.row = world.decision.explanation.result.twin.neighbours[0].row
    world.trace = analyses.result_of(finish(analyses.start_trace([world.flag], by=None)))
    world.suspects = analyses.result_of(finish(analyses.start_suspects(world.run, by=None)))
    edits = Edits(tuple(one["row"] for one in world.trace.result["instances"][:20]))
    judged = remedies.propose_remedy([world.flag], "loans-2", RemedyOptions(), by=None, edits=edits)
    finish(judged.job)
    world.remedy = Remedy.objects.get(pk=judged.pk)
    world.child = world.remedy.child
    world.held = remedies.propose_remedy([world.flag], "loans-3", RemedyOptions(), by=None, edits=edits, hold=True)
    world.failed_job = analyses.start_suspects(world.run, by=None, top=7)
    jobs.cancel(world.failed_job, by=None)
    world.upload = new_upload(world)


def new_upload(world):
    return uploads.receive_path(world.project, world.loans.data, by=None)


def _other_label(decision):
    return next(label for label in decision.run.dataset.schema.classes if label != decision.explanation.prediction)


def _flag(decision):
    return flags.flag_decision(decision, by=None, expected=_other_label(decision), reason="Unwarranted.")
