import pytest

from casebase import decisions, flags
from casebase.access import Conflict, Forbidden
from casebase.models import Entry, Flag, FlagState
from casetrace.errors import Refused


def test_a_flag_needs_a_reviewer_another_label_and_a_reason(loans, member):
    decision = loans.decisions[0]
    for by, expected, reason, error, message in [
        (member("viewer"), "grant", "Why not.", Forbidden, "role"),
        (None, "refuse", "Why not.", Refused, "already decided"),
        (None, "perhaps", "Why not.", Refused, "not one of"),
        (None, "grant", "  ", Refused, "A reason"),
    ]:
        with pytest.raises(error, match=message):
            flags.flag_decision(decision, by=by, expected=expected, reason=reason)
    assert not Flag.objects.exists()


def test_dismissing_a_decision_s_only_flag_confirms_it(loans):
    flag = loans.flags[0]
    with pytest.raises(Conflict):
        decisions.confirm_decision(flag.decision, by=None)
    for state, review in [(FlagState.DISMISSED, "confirmed"), (FlagState.OPEN, "flagged")]:
        flags.set_flag_state(flag, state, by=None)
        assert Flag.objects.get(pk=flag.pk).decision.review == review
    actions = Entry.objects.filter(subject=flag.pk).order_by("id").values_list("action", flat=True)
    assert list(actions) == ["flag.raised", "flag.dismissed", "flag.reopened"]


def test_only_a_promotion_marks_a_flag_remedied(loans):
    with pytest.raises(Conflict, match="promoting"):
        flags.set_flag_state(loans.flags[0], FlagState.REMEDIED, by=None)


def test_flags_that_contradict_each_other_cannot_be_pooled(shapes):
    first = shapes.flags[0]
    other = "down" if first.expected == "across" else "across"
    second = flags.flag_decision(shapes.decide()[0], by=None, expected=other, reason="I see it otherwise.")
    with pytest.raises(Refused, match="contradict"):
        flags.run_for([first, second])
