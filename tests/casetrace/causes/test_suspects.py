from dataclasses import replace

import numpy as np
import pytest

from casetrace.causes.suspects import suspects
from casetrace.errors import Refused
from casetrace.networks.inputs import Inputs
from tests.planted import marked


def test_wrong_labels_come_first_with_their_true_labels_suggested():
    problem, wrong = marked(), np.arange(1, 600, 40)
    true = problem.training.labels
    labels = true.copy()
    labels[wrong] = (true[wrong] + 1) % 3
    problem = replace(problem, training=replace(problem.training, labels=labels))
    found = suspects(problem.parent, problem.training, len(wrong))
    hits = [each for each in found if each.row in wrong]
    assert len(hits) >= len(wrong) - 1
    assert all((each.label, each.suggested) == ("abc"[labels[each.row]], "abc"[true[each.row]]) for each in hits)
    with pytest.raises(Refused, match="at least 1"):
        suspects(problem.parent, problem.training, 0)


def test_a_rare_class_that_is_merely_hard_does_not_fill_the_list():
    random, problem = np.random.default_rng(0), marked()
    labels = (np.arange(800) % 10 == 0).astype(int)
    x = (random.normal(size=(800, 6)) + 0.3 * labels[:, None]).astype("f4")
    problem = replace(problem, training=replace(problem.training, inputs=Inputs.of(x), labels=labels))
    everything = suspects(problem.parent, problem.training, 10_000)
    assert sorted(each.row for each in everything) == problem.training.rows.tolist()
    assert [each.label for each in everything[:36]].count("b") > 30
    listed = [each.label for each in suspects(problem.parent, problem.training, 36)]
    assert (listed.count("a"), listed.count("b")) == (32, 4)
