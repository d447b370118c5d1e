import pytest

from casetrace.errors import Refused
from tests.casetrace.data.readings import LOANS, column, kinds, labels, notes, rows

HEADLESS = "101,a,1.5,red\n102,b,2.5,blue\n"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "result"}, 'no label column "result". Its columns are "id", "age"'),
        ({"ignore": ("height",)}, 'no ignored column "height"'),
        ({"label": "outcome", "id": "outcome"}, '"outcome" can be only one of'),
        ({"ignore": ("id", "age", "income", "city", "opened")}, "no columns to learn from"),
        ({"class_names": {"late": "Late"}}, 'display name for "late"'),
    ],
)
def test_an_option_that_does_not_fit_the_file_is_refused(dataset, options, message):
    with pytest.raises(Refused, match=message):
        dataset(LOANS, **options)


def test_columns_can_be_ignored_declared_and_given_display_names(dataset):
    names = {"class_names": {"0": "paid"}, "code_names": {"Sex": {"1": "male", "2": "female"}}}
    reading = dataset(
        "sex,branch,age,note,y\n1,7,30,x,0\n2,9,40,z,1\n", category=("branch",), ignore=("note",), **names
    )
    schema = reading.instances.schema
    assert kinds(reading) == {"sex": "category", "branch": "category", "age": "number"}
    assert (schema.class_names, schema.columns[0].names) == ({"0": "paid"}, {"1": "male", "2": "female"})


@pytest.mark.parametrize("name", ["ID", "loan_id", "CustomerId", "", "Unnamed: 0"])
def test_a_column_of_ids_is_not_learnt_from_and_the_user_is_told(dataset, name):
    reading = dataset(f"{name},paid,y\n5,1,a\n6,2,b\n")
    assert (kinds(reading), reading.instances.ids.to_pylist()) == ({"paid": "number"}, ["5", "6"])
    assert "is taken for the id" in notes(reading)


def test_two_columns_of_one_name_are_both_kept(dataset, inputs):
    reading = dataset("x,x,y\n1,2,a\n3,4,b\n")
    assert rows(reading)[0] == {"x": 1, "x (2)": 2}
    assert rows(inputs("x,x\n5,6\n", reading)) == [{"x": 5, "x (2)": 6}]


def test_a_query_may_have_other_columns_in_another_order_and_case(dataset, inputs):
    reading = inputs("Opened,remark,CITY,income,age\n5 May 2020,rush,Oslo,NA,60\n", dataset(LOANS))
    assert rows(reading) == [{"age": 60, "income": None, "city": "Oslo", "opened": "2020-05-05"}]
    assert (labels(reading), reading.instances.ids) == ([None], None)
    assert 'does not use these columns: "remark"' in notes(reading)


def test_a_query_keeps_the_datasets_kinds(dataset, inputs):
    like = dataset("code,x,y\nA1,1,a\n07,2,b\n")
    assert column(inputs("code,x\n07,1\n", like), "code") == ["07"]
    with pytest.raises(Refused, match=r'queries.csv, row 0: "x" is "high", not a number'):
        inputs("code,x\nA1,high\n", like)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("age,city,outcome\n1,Oslo,paid\n", 'lacks the columns "income", "opened"'),
        ("age,income,city,opened\n1,2,Oslo,\n", 'lacks the label column "outcome"'),
        ("1,2,Oslo,,paid\n", "no header that names the dataset's columns"),
    ],
)
def test_what_a_validation_file_lacks_is_named(dataset, inputs, text, message):
    with pytest.raises(Refused, match=message):
        inputs(text, dataset(LOANS), labelled=True)


@pytest.mark.parametrize(
    ("text", "label"), [("|A title\n7, b., 3.5, red\n", "b"), ("7,3.5,red\n", None), ("3.5,red\n", None)]
)
def test_without_a_header_a_query_has_all_columns_or_all_but_the_label_or_the_features(dataset, inputs, text, label):
    reading = inputs(text, dataset(HEADLESS, header=False, id="1", label="2"))
    assert (rows(reading), labels(reading)) == ([{"3": 3.5, "4": "red"}], [label])


def test_without_a_header_another_number_of_columns_is_refused(dataset, inputs):
    with pytest.raises(Refused, match=r"it has 5 columns.*the same 4"):
        inputs("1,2,3,4,5\n", dataset(HEADLESS, header=False, label="2"))
