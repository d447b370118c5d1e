import pytest

from casetrace.errors import Refused
from tests.casetrace.data.readings import labels, notes


def labelled(*values):
    return "x,y\n" + "".join(f"{row},{value}\n" for row, value in enumerate(values))


def test_labels_stay_as_written_and_classes_are_in_natural_order(dataset):
    reading = dataset(labelled("10", "9", "NA", "None", "-1", "yes"))
    assert reading.instances.schema.classes == ("-1", "9", "10", "NA", "None", "yes")
    assert labels(reading) == ["10", "9", "NA", "None", "-1", "yes"]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["a", "a"], 'every label is "a".*two classes'),
        ([row / 7 for row in range(30)], "continuous.*--label"),
        ([row * row for row in range(100)] + [0] * 300, "continuous"),
        ([f"case {row}" for row in range(30)], "an id"),
        (["a", "", "b"], "row 1: it has no label"),
    ],
)
def test_a_label_that_is_not_a_class_is_refused(dataset, values, message):
    with pytest.raises(Refused, match=message):
        dataset(labelled(*values), label="y")


@pytest.mark.parametrize("values", [[0.5, 1, 1.5] * 5, list(range(300)) * 3])
def test_half_steps_and_many_classes_are_still_classes(dataset, values):
    assert len(dataset(labelled(*values)).instances.schema.classes) == len(set(values))


def test_a_declared_label_is_never_called_continuous(dataset):
    assert len(dataset(labelled(*(row / 7 for row in range(30))), category=("y",)).instances.schema.classes) == 30


def test_slips_in_a_label_are_matched_and_reported(dataset):
    reading = dataset(labelled(*["paid", "late"] * 10, "Paid", "late."))
    assert reading.instances.class_counts() == {"late": 11, "paid": 11}
    assert 'The label "Paid" is read as "paid"' in notes(reading)


def test_two_common_labels_that_differ_in_case_need_an_option(dataset):
    text = labelled(*["AA", "aa", "b"] * 4)
    with pytest.raises(Refused, match="--label-case"):
        dataset(text)
    assert dataset(text, label_case="keep").instances.class_counts() == {"AA": 4, "aa": 4, "b": 4}
    assert dataset(text, label_case="merge").instances.class_counts() == {"AA": 8, "b": 4}


def test_another_files_labels_are_matched_and_the_match_is_reported(dataset, inputs):
    reading = inputs(labelled(">50K.", "<= 50k", "1.0"), dataset(labelled("<=50K", ">50K", "1")), labelled=True)
    assert labels(reading) == [">50K", "<=50K", "1"]
    assert 'The label ">50K." is read as ">50K"' in notes(reading)


def test_a_label_that_fits_two_classes_or_none_is_not_matched(dataset, inputs):
    like = dataset(labelled("AA", "aa"), label_case="keep")
    with pytest.raises(Refused, match='row 1: the label "Aa" is not one of the dataset\'s classes: "AA", "aa"'):
        inputs(labelled("aa.", "Aa"), like, labelled=True)
    reading = inputs(labelled("aa.", "Aa", ""), like)
    assert labels(reading) == ["aa", None, None]
    assert 'unknown: "Aa"' in notes(reading)
