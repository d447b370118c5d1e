from collections import Counter
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

from casetrace.errors import Refused
from casetrace.longitudinal import distances
from casetrace.longitudinal import index as module
from casetrace.longitudinal.index import TrajectoryIndex

FORMS = ("longitudinal", "strict", "negative", "strict-negative")


def distance(form, instance, label, query):
    """The paper's formulas, in exact fractions."""
    agree = [(a == b) != form.endswith("negative") for a, b in zip(instance, query, strict=True)]
    counted = [a == label if form.startswith("strict") else True for a in instance]
    return 1 - Fraction(sum(a and c for a, c in zip(agree, counted, strict=True)), sum(counted) or 1)


def index_of(trajectories, labels, classes, rows=None):
    trajectories = np.array(trajectories)
    rows = np.arange(len(labels)) if rows is None else rows
    return TrajectoryIndex.build(rows, np.array(labels), trajectories, np.zeros(trajectories.shape, "f4"), classes)


@pytest.mark.parametrize(
    ("checkpoints", "classes"), [(2, 2), (6, 3), (10, 2), (5, 255), (5, 256), (4, 300), (255, 2), (256, 2), (300, 3)]
)
def test_the_index_gives_what_the_formulas_give(checkpoints, classes, monkeypatch):
    monkeypatch.setattr(module, "_CELLS_PER_SCAN", 100)
    random = np.random.default_rng([checkpoints, classes])
    used = np.unique([0, 1, classes // 2, classes - 1])
    labels, rows = random.choice(used, 46), np.sort(random.choice(200, 40, replace=False))
    stray = random.random((46, checkpoints)) < random.choice([0, 0.3, 1], (46, 1))
    trajectories = np.where(stray, random.choice(used, stray.shape), random.choice(used, (46, 1)))
    index, queries = index_of(trajectories[:40], labels[:40], classes, rows), trajectories[38:]
    for form in FORMS:
        table = [
            [
                distance(form, a, label, query)
                for a, label in zip(trajectories[:40].tolist(), labels.tolist(), strict=False)
            ]
            for query in queries.tolist()
        ]
        for epsilon in ("0", "0.2", "0.3", "1"):
            inside = np.array([[d <= min(line) + Fraction(epsilon) for d in line] for line in table])
            sets = index.sets(queries, form, float(epsilon))
            assert sets.distances.tolist() == [float(min(line)) for line in table]
            assert (index.holds(queries, rows[5], form, float(epsilon)) == inside[:, 5]).all()
            for query, members, counts in zip(queries, inside, sets.counts, strict=True):
                assert index.members(query, form, float(epsilon)).tolist() == rows[members].tolist()
                assert {c: n for c, n in enumerate(counts.tolist()) if n} == Counter(labels[:40][members].tolist())
                ones = rows[members & (labels[:40] == 1)]
                assert index.members(query, form, float(epsilon), label=1).tolist() == ones.tolist()


def test_agreements_are_the_same_when_counted_in_blocks(monkeypatch):
    monkeypatch.setattr(distances, "_COMPARISONS_IN_CACHE", 10_000)
    groups, queries = (np.random.default_rng(0).integers(3, size=shape, dtype="u1") for shape in ((4, 5100), (7, 4)))
    assert (distances.agreements(groups, queries) == (groups == queries[:, :, None]).sum(1)).all()


def test_one_third_and_two_sixths_are_a_tie():
    index = index_of([[0, 0, 0, 1, 1, 1], [0, 0, 0, 0, 0, 0]], [0, 0], 2)
    assert index.members([0, 0, 1, 0, 0, 1], "strict").tolist() == [0, 1]


def test_an_instance_that_no_checkpoint_got_right_is_at_strict_distance_one():
    index = index_of([[1, 1]], [0], 2)
    for form, query in product(("strict", "strict-negative"), ([1, 1], [0, 0])):
        assert index.sets(np.array([query]), form).distances.tolist() == [1]


def test_the_longitudinal_distance_is_a_pseudo_metric():
    trajectories = np.random.default_rng(0).integers(3, size=(25, 7))
    table = np.array([index_of([each], [0], 3).sets(trajectories).distances for each in trajectories])
    assert (table.diagonal() == 0).all()
    assert (table == table.T).all()
    assert (table[:, None, :] <= table[:, :, None] + table[None] + 1e-12).all()


def test_a_set_with_two_equally_common_labels_has_no_label():
    index = index_of([[0, 0], [0, 0], [1, 1], [1, 1], [1, 1]], [0, 1, 0, 1, 1], 2)
    assert index.sets(np.array([[0, 0], [1, 1]])).labels().tolist() == [-1, 1]


def test_a_row_that_was_not_trained_on_has_no_trajectory_and_is_in_no_set():
    index = index_of([[0, 1], [1, 1]], [0, 1], 2, np.array([2, 5]))
    assert index.trajectory(2).tolist() == [0, 1]
    for row in (-1, 0, 3, 99):
        assert index.trajectory(row) is None
        assert not index.holds(np.array([[1, 1]]), row, epsilon=1).any()


def test_a_digest_changes_with_a_single_member():
    def digest(rows, epsilon=0):
        index = index_of([[0, 0], [0, 0], [0, 1]], [0, 0, 0], 2, np.array(rows))
        return index.digest(index.sets(np.array([[0, 0]]), epsilon=epsilon).groups[0])

    assert digest([0, 1, 3]) == digest([0, 1, 3], 0.1)
    assert len({digest([0, 1, 3]), digest([0, 2, 3]), digest([0, 1, 3], 0.5)}) == 3


def test_the_data_map_is_the_mean_and_deviation_over_checkpoints():
    index = TrajectoryIndex.build(np.array([4]), np.array([0]), np.array([[0, 0]]), np.array([[0.6, 1.0]]), 2)
    assert (index.confidence[0], index.variability[0]) == pytest.approx((0.8, 0.2))


def test_a_trajectory_of_another_length_is_refused():
    with pytest.raises(Refused, match="2 checkpoints"):
        index_of([[0, 1]], [0], 2).members([0, 1, 1])
