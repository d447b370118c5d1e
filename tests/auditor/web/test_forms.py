from dataclasses import fields, replace

import msgspec
from django.http import QueryDict

from auditor.web.importing import ReadingForm
from casebase import projects
from casebase.runs import TrainOrder
from casetrace.data.schema import ReadOptions
from casetrace.recipes import Architecture, DecisionRule, Recipe

EVERY_OPTION = ReadOptions(
    label="paid, in full",
    id="key",
    ignore=("a, b", "c"),
    category=("code",),
    header=False,
    number=("zip",),
    missing=("n/a", "-"),
    decimal=",",
    dates="day-first",
    separator="tab",
    encoding="cp1250",
    sheet="Loans",
    label_case="keep",
    image_size=(20, 30),
    image_fit="stretch",
    class_names={"<=50K": "low", ">50K": "income >= 50K"},
    code_names={"sex: coded": {"1": "male", "2": "female"}},
)


def test_the_reading_form_carries_every_option_there_and_back():
    assert all(getattr(EVERY_OPTION, one.name) != getattr(ReadOptions(), one.name) for one in fields(ReadOptions))
    for options in (EVERY_OPTION, ReadOptions(), replace(ReadOptions(), header=False)):
        sent = QueryDict(mutable=True)
        for field in ReadingForm.showing(options):
            value = field.value()
            sent[field.name] = "\n".join(value) if isinstance(value, list | tuple) else str(value or "")
        form = ReadingForm(sent)
        assert form.is_valid(), form.errors
        assert form.options() == options


def test_the_training_form_gives_the_recipe_that_was_typed(owner, loans):
    form = {field.name: field.value() or "" for field in owner.context(f"datasets/{loans.dataset.name}/train/")["form"]}
    typed = {"name": "typed", "hidden": "8, 4", "seed": 3, "weights": "grant = 2.5", "threshold": 0.3, "version": 1}
    form |= typed | {"optimiser": "sgd"}
    assert "Dense layers: Give whole numbers" in owner.refusal("datasets/loans/train/start/", **form | {"hidden": "x"})
    assert "must be above 0" in owner.refusal("datasets/loans/train/start/", **form | {"lr": 0})
    owner.send("datasets/loans/train/start/", **form)
    order = msgspec.convert(loans.project.jobs.get(kind="train").order, TrainOrder)
    assert order.architecture == Architecture(hidden=(8, 4))
    assert order.recipe == Recipe(seed=3, optimiser="sgd", class_weights={"grant": 2.5})
    assert order.rule == DecisionRule(0.3)


def test_a_token_is_shown_once_and_works_until_it_is_revoked(owner, project):
    secret = owner.send("tokens/issue/", name="production", days=30).context["secret"]
    assert secret not in owner.read("tokens/") + str(dict(owner.session)) + str(owner.cookies)
    owner.send(f"tokens/{projects.find_token(secret).pk}/revoke/")
    assert projects.find_token(secret) is None


def test_a_new_member_can_sign_in_with_the_password_that_was_shown(owner, client):
    password = owner.send("members/add/", username="newcomer", role="viewer").context["secret"]
    client.post("/accounts/login/", {"login": "newcomer", "password": password})
    assert client.get("/projects/default/queue/").status_code == 200
