from collections import Counter

import numpy as np
import pytest

from casetrace.errors import Refused
from casetrace.recipes import Edits
from casetrace.remedies.trials import check_edits, list_trials

LABELS, CLASSES, ROWS = np.array([2, 2, *[0, 1] * 50]), ("a", "b", "rare"), np.arange(90)


def test_controls_make_the_same_edits_to_other_instances_of_the_same_labels():
    edits = Edits((2, 3, 4), {5: "a", 6: "rare"})
    trials = list_trials(edits, LABELS, CLASSES, ROWS, 2**32 - 1)
    assert (trials[0].seed, trials[0].kind, trials[0].edits) == (2**32 - 1, "edited", edits)
    assert Counter(trial.seed for trial in trials) == {2**32 - 1: 3, 0: 3, 1: 3}
    assert [len(trial.edits) for trial in trials if trial.kind == "unedited"] == [0, 0, 0]
    controls = [trial.edits for trial in trials if trial.kind == "control"]
    assert len({control.removed for control in controls}) == 3
    for control in controls:
        assert LABELS[list(control.removed)].tolist() == [0, 1, 0]
        assert [(LABELS[row], label) for row, label in control.relabelled.items()] == [(1, "a"), (0, "rare")]
        assert len({*control.removed, *control.relabelled} & set(range(7, 90))) == 5
    assert trials == list_trials(edits, LABELS, CLASSES, ROWS, 2**32 - 1)


def test_a_plan_of_most_of_a_class_still_gets_a_control_as_large():
    edits = Edits(tuple(range(2, 80, 2)))
    assert len(set(list_trials(edits, LABELS, CLASSES, ROWS, 0)[2].edits.removed)) == len(edits)


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        (Edits(), "no instances"),
        (Edits((95,)), "Row 95 is not one"),
        (Edits((-1,)), "Row -1 is not one"),
        (Edits((10**30,)), "is not one"),
        (Edits((4, 4)), "row 4 twice"),
        (Edits((4,), {4: "b"}), "row 4 twice"),
        (Edits(relabelled={4: "z"}), "The classes are a, b, rare"),
        (Edits(relabelled={4: "a"}), "already"),
        (Edits((0,), {1: "a"}), 'no instance labelled "rare"'),
    ],
)
def test_a_plan_that_cannot_run_is_refused(edits, message):
    with pytest.raises(Refused, match=message):
        check_edits(edits, LABELS, CLASSES, ROWS)
