from dataclasses import replace

from casetrace.comparison import differences
from casetrace.explanations import Case, ExplainerSet, Explanation, TwinCases

CASES = (Case(1, "a", 0.5), Case(2, "a", 0.50001), Case(3, "b", 0.9))
SET = ExplainerSet(0, 3, {"a": 2, "b": 1}, "digest", CASES)
STORED = Explanation("a", 0.9, ("b", "a"), SET, SET, SET, TwinCases("none", CASES, CASES[2]))


def found(**changes):
    return [(each.field, each.near_tie) for each in differences(STORED, replace(STORED, **changes))]


def neighbours(*cases):
    return found(twin=replace(STORED.twin, neighbours=cases))


def test_the_same_explanation_has_no_differences():
    assert found() == []


def test_rounding_on_other_hardware_is_a_near_tie():
    assert found(confidence=0.90001) == [("confidence", True)]
    assert neighbours(CASES[1], CASES[0], CASES[2]) == [("twin.neighbours[0]", True), ("twin.neighbours[1]", True)]


def test_another_label_member_or_distance_is_a_real_difference():
    assert found(trajectory=("a", "a"), confidence=0.8) == [("trajectory", False), ("confidence", False)]
    assert found(strict=replace(SET, digest="other")) == [("strict.digest", False)]
    assert neighbours(*CASES[:2]) == [("twin.neighbours[2]", False)]
    assert neighbours(*CASES[:2], Case(3, "a", 0.9)) == [("twin.neighbours[2]", False)]
    assert neighbours(*CASES[:2], Case(4, "b", 1.0)) == [("twin.neighbours[2]", False)]


def test_another_row_at_the_same_distance_is_a_near_tie_only_at_the_end_of_the_list():
    assert neighbours(Case(9, "a", 0.5), *CASES[1:]) == [("twin.neighbours[0]", False)]
    assert neighbours(*CASES[:2], Case(9, "a", 0.9)) == [("twin.neighbours[2]", True)]
    assert found(twin=replace(STORED.twin, unlike=None)) == [("twin.unlike", False)]
