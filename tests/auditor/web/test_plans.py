import pytest

from casebase import promotions, runs
from casebase.datasets import labels_in
from casebase.models import Remedy
from casetrace.recipes import Edits
from tests.conftest import finish


@pytest.fixture
def refused(loans):
    """Training rows labelled "refuse"."""
    labels, wanted = labels_in(loans.run.version), loans.dataset.schema.classes.index("refuse")
    return [row for row in runs.training_rows(loans.run).tolist() if labels[row] == wanted]


def propose(reader, loans, rows, **form):
    reader.send("remedies/propose/", flag=loans.flags[0].pk, name="fix", row=rows, hold="on", **form)
    return Remedy.objects.get()


def test_editing_one_page_of_a_plan_leaves_the_others_alone(owner, loans, refused):
    remedy = propose(owner, loans, refused[:70], edit="remove")
    path = f"remedies/{remedy.pk}/"
    shown = [one.row for one in owner.context(path, page=2)["listing"].specimens]
    assert shown == refused[60:70]
    owner.send(f"{path}plan/", shown=" ".join(map(str, shown)), row=shown[:2], edit="to:grant")
    owner.send(f"{path}plan/", rows=f"{refused[80]}, {refused[81]}", edit="remove")
    owner.send(f"{path}plan/", shown=f"{shown[0]} {refused[0]}", row=[shown[0]], edit="")
    assert Remedy.objects.get().plan.edits == Edits(
        (*refused[1:60], *refused[80:82]), dict.fromkeys(shown[:2], "grant")
    )


def test_suspect_labels_feed_a_plan_with_their_suggestions(owner, loans):
    assert loans.flags
    owner.send("runs/loans-1/suspects/find/")
    finish(loans.project.jobs.get(kind="suspects"))
    context = owner.context("runs/loans-1/suspects/")
    remedy = propose(owner, loans, [one.tick for one in context["listing"].specimens[:3]], edit="")
    assert remedy.plan.edits.relabelled == {one["row"]: one["suggested"] for one in context["analysis"].result[:3]}


def test_a_bad_edit_is_explained_and_changes_nothing(owner, loans, refused):
    remedy = propose(owner, loans, refused[:2], edit="remove")
    path = f"remedies/{remedy.pk}/plan/"
    assert "Row 99999 is not one that this run trained on" in owner.refusal(path, rows="99999", launch="on")
    assert "whole numbers" in owner.refusal(path, rows="1; 2")
    assert "edits no instances" in owner.refusal(path, shown=f"{refused[0]} {refused[1]}")
    assert "already labelled" in owner.refusal(path, row=refused[0], edit="to:refuse")
    remedy = Remedy.objects.get()
    assert (remedy.state, remedy.plan.edits) == ("planned", Edits(tuple(refused[:2])))


def test_a_stale_page_cannot_roll_back_a_later_promotion(owner, loans):
    for run in (loans.run, loans.train("second"), loans.train("third")):
        promotions.promote(run, by=None)
    assert "no longer the live run" in owner.refusal("runs/second/roll-back/")
    owner.send("runs/third/roll-back/")
    loans.project.refresh_from_db()
    assert loans.project.live.name == "second"
