from dataclasses import replace

import msgspec
import numpy as np
import pytest

from casetrace.errors import Refused
from casetrace.remedies.results import Answers, Outcome, Verdict
from casetrace.remedies.verdicts import judge

LABELS = np.repeat([0, 1], [4800, 200])
ANSWERS = Answers(flags=(1,), regression=(1,), validation=tuple(LABELS.tolist()), classes=("no", "yes"))


def decisions(wrong=()):
    return tuple(np.where(np.isin(np.arange(len(LABELS)), wrong), 1 - LABELS, LABELS).tolist())


PARENT = Outcome(7, "unedited", (0,), (1,), decisions())


def trials(edited="111", unedited="000", control="000", wrong=(), earlier=1):
    """Each string has the flag's class on seeds 7, 8 and 9, or a dash for a trial that is missing."""
    return [
        Outcome(
            seed,
            kind,
            (int(flag),),
            (earlier if kind == "edited" else 1,),
            decisions(wrong if kind == "edited" else ()),
        )
        for kind, flags in {"edited": edited, "unedited": unedited, "control": control}.items()
        for seed, flag in enumerate(flags, 7)
        if flag != "-"
    ]


@pytest.mark.parametrize(
    ("edited", "unedited", "control", "name"),
    [
        ("111", "000", "000", "fixed"),
        ("110", "000", "000", "fixed"),
        ("111", "010", "000", "fixed"),
        ("011", "000", "000", "not-fixed"),
        ("100", "000", "000", "not-fixed"),
        ("111", "011", "011", "unstable"),
        ("111", "000", "111", "unstable"),
        ("110", "010", "010", "unstable"),
    ],
)
def test_a_flag_is_fixed_only_if_the_edits_do_what_luck_does_not(edited, unedited, control, name):
    verdict = judge(PARENT, trials(edited, unedited, control), ANSWERS)
    assert verdict.verdict == verdict.flags[0].status == name
    assert [seed.edited for seed in verdict.flags[0].seeds] == [ANSWERS.classes[int(each)] for each in edited]
    assert any("not that the instances were wrong" in reason for reason in verdict.reasons) == (name == "fixed")
    assert not verdict.missing
    assert msgspec.json.decode(msgspec.json.encode(verdict), type=Verdict) == verdict


def test_harm_comes_first_and_is_judged_by_class_and_by_group():
    assert judge(PARENT, trials("000", wrong=range(50)), ANSWERS).verdict == "harmful"
    assert judge(PARENT, trials(wrong=range(14)), ANSWERS).verdict == "fixed"
    rare = judge(PARENT, trials(wrong=range(4800, 4814)), ANSWERS)
    assert [(each.scope, each.name) for each in rare.accuracy if each.harmed] == [("class", "yes")]
    assert 'class "yes" falls from 100.0% to 93.0%' in rare.reasons[0]
    grouped = judge(PARENT, trials(wrong=range(14)), replace(ANSWERS, groups=("north",) * 100 + (None,) * 4900))
    assert [(each.scope, each.name) for each in grouped.accuracy if each.harmed] == [("group", "north")]


def test_a_fall_that_chance_explains_is_not_harm():
    assert judge(PARENT, trials(wrong=range(4800, 4803)), ANSWERS).verdict == "fixed"


def test_rows_that_share_the_fault_are_shown_and_not_judged():
    verdict = judge(PARENT, trials(wrong=range(50)), replace(ANSWERS, set_apart=tuple(range(50))))
    apart = verdict.accuracy[-1]
    assert verdict.verdict == "fixed"
    assert (apart.scope, apart.rows, apart.before, apart.after) == ("set-apart", 50, 1, 0)
    assert "from 100.0% to 0.0%" in verdict.reasons[-1]


def test_undoing_an_earlier_fix_is_harm():
    verdict = judge(PARENT, trials(earlier=0), ANSWERS)
    assert (verdict.verdict, verdict.regression[0].status) == ("harmful", "undone")


def test_there_is_no_verdict_if_the_recipe_does_not_reproduce_the_parent():
    verdict = judge(replace(PARENT, validation=decisions(range(40))), trials(), ANSWERS)
    assert verdict.verdict is None
    assert 'The parent decides "yes" 240 times, and the retraining 200 times.' in verdict.reasons
    assert judge(PARENT, trials(), ANSWERS, reproduced=False).verdict is None
    assert judge(replace(PARENT, validation=decisions(range(3))), trials(), ANSWERS).verdict == "fixed"


def test_a_child_trained_elsewhere_is_judged_with_the_missing_trials_named():
    verdict = judge(PARENT, trials("1--", "---", "---"), ANSWERS)
    assert (verdict.verdict, len(verdict.missing)) == ("fixed", 8)
    assert "control on seed 7" in verdict.reasons[-1]
    assert judge(PARENT, trials("1--", "---", "---", wrong=range(100)), ANSWERS).verdict == "harmful"
    with pytest.raises(Refused, match="edited run"):
        judge(PARENT, trials("-11"), ANSWERS)
