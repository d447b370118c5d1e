import subprocess
import sys

import numpy as np
import pytest

from casetrace.twins import index as module
from casetrace.twins.index import About, TwinIndex, shelf_name
from casetrace.twins.search import Points


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    for name, size in (("_BLOCK", 32), ("_ROWS_TO_CHOOSE_A_SPLIT", 8), ("_QUERIES_AT_ONCE", 2)):
        monkeypatch.setattr(module, name, size)
    monkeypatch.setattr(module, "_QUERIES_PER_SEARCH", 20)
    monkeypatch.setattr("casetrace.twins.search._GROUPS", 4)


def cases(kind, random, count):
    predictions = random.integers(4, size=count)
    vectors = {
        "clusters": random.normal(size=(count, 9)) + 4 * np.eye(9)[predictions],
        "mixed": random.normal(size=(count, 40)),
        "duplicates": random.integers(2, size=(count, 3)),
        "far from the origin": 4096 + random.integers(-40, 40, (count, 16)) / 64,
        "all alike": np.zeros((count, 2)),
    }[kind]
    return vectors.astype("f4"), predictions


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", ["clusters", "mixed", "duplicates", "far from the origin", "all alike"])
def test_every_search_finds_what_brute_force_finds_with_ties_by_row(kind, weighted):
    random = np.random.default_rng(0)
    (vectors, predictions), rows = cases(kind, random, 400), np.arange(400) * 2 + 1
    labels = np.where(random.random(400) < 0.2, random.integers(4, size=400), predictions)
    index = TwinIndex.build(vectors, rows, labels, predictions, About("none", "input"))
    queries = np.vstack([cases(kind, random, 33)[0], vectors[:3]])
    weights = (random.integers(3, size=queries.shape) / 2).astype("f4") if weighted else None
    points = Points(queries, weights)
    squares = ((vectors.astype(float) - queries[:, None]) ** 2 * (weights[:, None] if weighted else 1)).sum(2)

    def check(found, allowed, k):
        order = np.argsort(np.where(allowed, squares, np.inf), kind="stable")[:, :k]
        assert found.rows.tolist() == rows[order].tolist()
        assert found.distances == pytest.approx(np.sqrt(np.take_along_axis(squares, order, 1)), rel=1e-5)

    some = random.random(400) < 0.3
    check(index.nearest(points, 2), True, 2)
    check(index.nearest(points, 50), True, 50)
    check(index.nearest_right(points, 1), labels == predictions, 1)
    check(index.nearest_unlike(points, 2), (labels != 2) & (predictions != 2), 1)
    check(index.nearest_among(points, 5, random.permutation(rows[some])), some, 5)
    ranked, _ = index.rank(rows[some], queries[0].tolist(), weights[0].tolist() if weighted else None)
    assert ranked.tolist() == rows[some][np.argsort(squares[0, some], kind="stable")].tolist()


def test_a_search_for_more_cases_than_there_are_marks_the_rest():
    zeros = np.zeros(2, int)
    index = TwinIndex.build(np.eye(2, dtype="f4"), np.array([3, 8]), zeros, zeros, About("none", "input"))
    point = Points(np.array([[0, 1]], "f4"))
    assert index.nearest(point, 3).rows.tolist() == [[8, 3, -1]]
    assert index.nearest_unlike(point, 0).rows.tolist() == [[-1]]
    assert index.rank(np.empty(0, int), [0, 1])[0].tolist() == []


def test_a_layer_cannot_put_a_path_in_a_shelf_name():
    assert shelf_name("none", "../../x").replace("-", "").isalnum()
    assert len({shelf_name("none"), shelf_name("none", "a"), shelf_name("none", "b"), shelf_name("c-ig")}) == 4


def test_what_the_web_process_reads_needs_no_torch():
    names = ("twins.index", "twins.pictures", "longitudinal.index", "explanations", "measures", "comparison")
    code = f"import sys, {', '.join(f'casetrace.{name}' for name in names)}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
