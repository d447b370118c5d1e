from dataclasses import replace

import numpy as np
import pytest

from casebase import analyses, datasets, exports, flags, promotions, remedies, runs, shards
from casebase.access import Conflict, Forbidden
from casebase.models import Flag, Remedy, Trial
from casetrace.api.remedies import RemedyOptions
from casetrace.errors import Refused
from casetrace.recipes import Edits
from tests.conftest import finish


def planted(loans):
    values, rows = shards.read(loans.dataset).values, runs.training_rows(loans.run)
    biased = (values["region"].to_numpy() == "north") & (values["income"].to_numpy() > 60)
    return tuple(rows[biased[rows]].tolist())


def carry_out(loans, name, by=None, options=None, **more):
    remedy = remedies.propose_remedy(loans.flags, name, options or RemedyOptions(), by=by, **more)
    if remedy.job:
        finish(remedy.job)
    return Remedy.objects.get(pk=remedy.pk)


def states():
    return set(Flag.objects.values_list("state", flat=True))


def test_a_trace_finds_the_planted_rows_and_says_what_they_share(loans):
    cause = planted(loans)
    found = analyses.result_of(finish(analyses.start_trace(loans.flags, by=None, top=len(cause))))
    assert np.isin([one["row"] for one in found.result["instances"]], cause).mean() > 0.7
    assert {"longitudinal", "neighbours"} <= {name for one in found.result["instances"] for name in one["sets"]}
    assert "region = north" in analyses.read_traits(found.traits).common.summary
    assert list(analyses.traces_of(loans.flags[0])) == [found]


def test_a_remedy_fixes_the_flags_and_leaves_its_parent_alone(loans):
    before = loans.run.digest(), loans.run.version.digest()
    remedy = carry_out(loans, "fair")
    child, evidence = remedy.child, remedy.evidence
    assert remedy.verdict == "fixed", evidence.verdict.reasons
    assert {(shift.before, shift.after) for shift in evidence.flags} == {("refuse", "grant")}
    assert evidence.decisions == 20
    assert {flag.decision_id for flag in loans.flags} <= {shift.decision for shift in evidence.changes}
    assert (child.recipe, child.held_out, child.encoding) == (loans.run.recipe, loans.run.held_out, loans.run.encoding)
    assert (child.version.number, child.version.edits) == (2, remedy.plan.edits)
    assert (remedy.run.digest(), remedy.run.version.digest()) == before
    assert remedy.project.live is None
    cited = {case.row for one in loans.decide(child) for case in one.explanation.result.twin.neighbours}
    assert not cited & set(remedy.plan.edits.removed)


def test_a_second_remedy_reuses_the_unedited_runs_and_a_useless_plan_fixes_nothing(loans):
    carry_out(loans, "fair", edits=Edits(planted(loans)))
    assert Trial.objects.count() == 8
    other = np.setdiff1d(runs.training_rows(loans.run), planted(loans))[:3]
    useless = carry_out(loans, "useless", edits=Edits(tuple(other.tolist())))
    assert Trial.objects.count() == 13
    assert useless.verdict == "not-fixed"
    with pytest.raises(Conflict, match="not-fixed"):
        promotions.promote(useless.child, by=None)


def test_a_held_plan_can_be_edited_exported_and_started(loans):
    remedy = carry_out(loans, "fair", options=RemedyOptions(budget=8, source="neighbours"), hold=True)
    assert (remedy.state, remedy.child) == ("planned", None)
    assert 1 <= len(remedy.plan.edits) <= 8
    edits = Edits(relabelled=dict.fromkeys(planted(loans), "grant"))
    remedies.edit_plan(remedy, edits, by=None)
    lines = list(exports.plan_csv(remedy, by=None))
    assert lines[1 + planted(loans)[0]] == f"{planted(loans)[0]},1,grant\r\n"
    assert ",0," in lines[1 + runs.held_out_rows(loans.run)[0]]
    finish(remedies.launch_remedy(remedy, by=None))
    remedy.refresh_from_db()
    assert remedy.verdict == "fixed"
    assert set(datasets.labels_in(remedy.child.version)[list(planted(loans))]) == {0}
    with pytest.raises(Conflict):
        remedies.edit_plan(remedy, edits, by=None)


def test_a_plan_that_empties_a_class_is_refused_at_once(loans):
    rows = runs.training_rows(loans.run)
    refused = rows[shards.labels_of(loans.dataset)[rows] == 1]
    with pytest.raises(Refused, match="refuse"):
        carry_out(loans, "empty", edits=Edits(tuple(refused.tolist())))
    assert not Remedy.objects.exists()


def test_promotion_needs_a_second_person_remedies_the_flags_and_can_be_rolled_back(loans, member):
    promotions.promote(loans.run, by=None)
    engineer, reviewer = member("engineer"), member("reviewer")
    child = carry_out(loans, "fair", by=engineer, edits=Edits(planted(loans))).child
    with pytest.raises(Forbidden, match="someone else"):
        promotions.promote(child, by=engineer)
    assert not promotions.promote(child, by=reviewer).self_approved
    assert states() == {"remedied"}

    relapse = loans.train("relapse", replace(loans.recipe, seed=1))
    assert flags.regression_set(relapse) == loans.flags
    with pytest.raises(Conflict, match="undoes 5 earlier"):
        promotions.promote(relapse, by=None)

    assert promotions.roll_back(loans.project, by=reviewer).run == loans.run
    assert states() == {"upheld"}
    with pytest.raises(Conflict, match="no earlier"):
        promotions.roll_back(loans.project, by=reviewer)


def test_a_sole_member_approves_their_own_run_and_the_ledger_says_so(loans, member):
    owner = member("owner")
    promotion = promotions.promote(loans.train("mine", by=owner), by=owner)
    assert promotion.self_approved
    assert loans.project.entries.get(action="run.promoted").detail["self_approved"]


def test_a_sibling_cannot_be_promoted_over_a_fix_that_it_lacks(loans):
    first = carry_out(loans, "first", edits=Edits(planted(loans)))
    second = carry_out(loans, "second", edits=Edits(planted(loans)[1:]))
    promotions.promote(first.child, by=None)
    with pytest.raises(Conflict, match='again on "first"'):
        promotions.promote(second.child, by=None, force=True)


def test_an_explanation_is_tested_by_retraining_on_its_sets(shapes):
    result = analyses.result_of(finish(analyses.start_retest(shapes.decisions[10], by=None))).result
    sets = shapes.decisions[10].explanation.result
    assert result["alone"]["instances"] == sets.longitudinal.size + sets.negative.size
    assert (result["alone"]["holds"], result["without_positive"]["holds"]) == (True, False)
