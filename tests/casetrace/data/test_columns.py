import pytest

from casetrace.errors import Refused
from tests.casetrace.data.readings import column, kinds, notes, one_column


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1e3", "-.5", "+2"], [1000, -0.5, 2]),
        (["1,234.5", "2,000", "12,34,567"], [1234.5, 2000, 1234567]),
        (["1.234,5", "2.000", "3"], [1234.5, 2000, 3]),
        (["1\N{NO-BREAK SPACE}234,5", "\N{MINUS SIGN}2", "1'000"], [1234.5, -2, 1000]),
        (["$1,200.50", "-$4", "7"], [1200.5, -4, 7]),
        (["12%", "3.5 %"], [12, 3.5]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["1", "?", "NA", "n/a", "#DIV/0!", "NaN", "NAN"], [1, *[None] * 6]),
    ],
)
def test_numbers_are_read_in_their_usual_spellings(dataset, cells, values):
    assert column(dataset(one_column(*cells)), "x") == values


@pytest.mark.parametrize(
    "spelling",
    ["31/01/2024", "1/31/2024", "31.01.24", "2024/1/31", "31 Jan 2024", "31-Jan-24", "January 31st, 2024"],
)
def test_dates_are_read_in_their_usual_spellings(dataset, spelling):
    cells = [spelling, f"{spelling} 3:04 PM", f"{spelling} 00:30:15.9+01:00", "NaT"]
    expected = ["2024-01-31", "2024-01-31T15:04:00", "2024-01-30T23:30:15", None]
    assert column(dataset(one_column(*cells)), "x") == expected


def test_a_mark_that_could_be_decimals_or_thousands_needs_evidence_or_an_option(dataset):
    text = "x;y\n1.234;a\n2.500;b\n"
    with pytest.raises(Refused, match=r'row 0: "x" is "1.234".*--decimal'):
        dataset(text)
    assert column(dataset(text, decimal=","), "x") == [1234, 2500]
    assert column(dataset(text, decimal="."), "x") == [1.234, 2.5]
    assert column(dataset("x;z;y\n1.234;0,5;a\n2.500;1;b\n"), "x") == [1234, 2500]
    assert column(dataset("x;z;y\n1.234;0.5;a\n2.500;1;b\n"), "x") == [1.234, 2.5]


def test_a_date_that_could_be_two_needs_evidence_or_an_option(dataset, inputs):
    text = one_column("01/02/2024", "03/04/2024")
    with pytest.raises(Refused, match=r'row 0: "x" is "01/02/2024".*--dates day-first'):
        dataset(text)
    settled = dataset(text, dates="month-first")
    assert column(settled, "x") == ["2024-01-02", "2024-03-04"]
    assert column(inputs("x\n05/06/2024\n", settled), "x") == ["2024-05-06"]
    assert column(inputs("x\n05/06/2024\n25/06/2024\n", settled), "x") == ["2024-06-05", "2024-06-25"]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([*range(2000), "n/a yet"], 'loans.csv, row 2000: "x" is "n/a yet", not a number'),
        ([1, 2, "about 3"], 'row 2: "x" is "about 3", not a number'),
        (["$1", "$2", "€3"], 'row 2: "x" is "€3", not a number'),
        ([1.5, 2.5, "1,5"], 'row 2: "x" is "1,5", not a number'),
        ([1, "1e300"], "row 1.*too large"),
        (["2024-02-28", "2024-02-29", "2024-02-30"], 'row 2: "x" is "2024-02-30", not a date'),
    ],
)
def test_one_bad_cell_is_named_and_never_retypes_its_column(dataset, cells, message):
    with pytest.raises(Refused, match=message):
        dataset(one_column(*cells))


def test_numbers_with_a_word_as_one_of_their_steps_are_a_category_and_the_user_is_told(dataset):
    reading = dataset(one_column(*[1, 2, 3, "more"] * 5))
    assert kinds(reading) == {"x": "category"}
    assert '"x" mixes numbers with "more"' in notes(reading)


def test_na_and_none_are_real_categories(dataset):
    assert column(dataset(one_column("NA", "None", "ZA", "?", "")), "x") == ["NA", "None", "ZA", "?", None]


def test_true_and_false_are_the_same_in_any_case(dataset):
    assert column(dataset(one_column("TRUE", "False", "true")), "x") == ["true", "false", "true"]


def test_the_users_own_missing_marks_hold_for_later_files(dataset, inputs):
    reading = dataset(one_column(1, "-999.0", "unknown", 4), missing=("-999", "unknown"))
    assert column(reading, "x") == [1, None, None, 4]
    assert column(inputs("x\nunknown\n-999\n", reading), "x") == [None, None]


@pytest.mark.parametrize("code", ["01234", "12345678901234567"])
def test_codes_keep_their_digits_unless_they_are_declared_numbers(dataset, code):
    text = one_column(code, "98765")
    assert column(dataset(text), "x") == [code, "98765"]
    assert column(dataset(text, number=("x",)), "x") == [float(code), 98765]


def test_free_text_is_kept_but_is_no_category(dataset):
    text = one_column(*(f"remark {row}" for row in range(50)))
    reading = dataset(text)
    assert (kinds(reading), column(reading, "x")[49]) == ({"x": "text"}, "remark 49")
    assert "ids or free text" in notes(reading)
    assert kinds(dataset(text, category=("x",))) == {"x": "category"}


def test_categories_that_look_alike_stay_apart_and_the_user_is_told(dataset):
    reading = dataset(one_column("AA", "Aa", "AA"))
    assert column(reading, "x") == ["AA", "Aa", "AA"]
    assert '"x" has both "AA", "Aa"' in notes(reading)
