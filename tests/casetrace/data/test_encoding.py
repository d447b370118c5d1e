from datetime import date, timedelta

import msgspec
import numpy as np
import pytest

from casetrace.data.encoding import Encoding
from casetrace.data.instances import Instances
from casetrace.data.records import from_records
from casetrace.data.schema import Column, Schema
from casetrace.errors import Refused


def table(kind, values):
    return from_records(Schema("table", ("a", "b"), columns=(Column("x", kind),)), [{"x": value} for value in values])


def encode(kind, training, queries):
    encoding = Encoding.fit(table(kind, training), np.arange(len(training)))
    return encoding.encode(table(kind, queries)).tolist()


def test_numbers_are_standardised_and_a_missing_one_takes_the_mean():
    assert encode("number", [1, 3], [1, 4, None]) == [[-1], [2], [0]]
    assert encode("number", [1, 3, None], [1, None]) == [[-1, 0], [0, 1]]


@pytest.mark.parametrize("training", [[0.1] * 3, [None] * 3])
def test_a_column_that_never_varied_counts_for_nothing(training):
    assert encode("number", training, [1e30]) == [[0]]


def test_an_unseen_category_sets_no_feature_and_another_spelling_is_matched():
    queries = ["Oslo", "OSLO", "7", "Bern", None]
    assert encode("category", ["007", "Oslo"], queries) == [[0, 1], [0, 1], [1, 0], [0, 0], [0, 0]]
    assert encode("category", ["NA", None], ["NA", None]) == [[1, 0], [0, 1]]


def test_rare_and_countless_categories_get_no_features_of_their_own():
    assert encode("category", ["common"] * 3000 + ["rare"], ["common", "rare"]) == [[1], [0]]
    assert len(encode("category", [f"code {row % 1000}" for row in range(10_000)], ["code 1"])[0]) == 256


def test_a_date_has_a_trend_and_its_place_in_the_year_and_week():
    days = [date(2020, 1, 1) + timedelta(day) for day in range(1000)]
    first, next_week, next_year = np.array(encode("date", days, [days[0], days[7], days[365]]))
    assert len(first) == 5
    assert first[0] < next_week[0] < next_year[0]
    assert next_year[1:3] == pytest.approx(first[1:3], abs=0.01)
    assert next_week[3:] == pytest.approx(first[3:], abs=1e-6)


def test_text_is_never_encoded():
    with pytest.raises(Refused, match="no numbers, dates or common categories"):
        encode("text", ["a", "b"], ["a"])


@pytest.mark.parametrize("kind", ["number", "category"])
def test_held_out_rows_leave_no_trace(kind):
    assert Encoding.fit(table(kind, [1, 99, 3, None]), np.array([0, 2])) == Encoding.fit(
        table(kind, [1, 3]), np.arange(2)
    )


def test_an_encoding_survives_json_and_gives_a_row_the_same_numbers_alone_as_among_many():
    random = np.random.default_rng(0)
    schema = Schema("table", ("a", "b"), columns=(Column("code", "category"), Column("n", "number")))
    records = [{"code": int(code), "n": n if n > -1 else None} for code, n in random.normal(size=(9000, 2)) * (60, 1)]
    instances = from_records(
        schema, [{"code": record["code"], "n": record["n"] and float(record["n"])} for record in records]
    )
    encoding = Encoding.fit(instances, np.arange(8000))
    restored = msgspec.json.decode(msgspec.json.encode(encoding), type=Encoding)
    whole = encoding.encode(instances)
    assert (whole.dtype, whole.shape[1:]) == (np.float32, encoding.shape)
    assert encoding.columns == ("n", "n", *["code"] * (encoding.shape[0] - 2))
    for row in random.integers(9000, size=20):
        assert np.array_equal(restored.encode(instances.take(np.array([row]))), whole[[row]])


def test_arrays_are_standardised_by_their_training_rows_and_images_are_not_copied():
    x = np.random.default_rng(0).normal(50, 9, (100, 4, 5, 3))
    arrays = Instances.from_array(Schema("array", (), shape=(60,), dtype="float64"), x, np.zeros(100, int))
    encoded = Encoding.fit(arrays, np.arange(50)).encode(arrays)[:50]
    assert np.allclose([encoded.mean(0), encoded.std(0) - 1], 0, atol=1e-5)
    images = Instances.from_array(Schema("image", (), shape=(4, 5, 3), dtype="uint8"), x, np.zeros(100, int))
    encoded = Encoding.fit(images, np.arange(50)).encode(images)
    assert np.array_equal(encoded, x.astype(np.uint8).transpose(0, 3, 1, 2))
    assert np.shares_memory(encoded, images.array())
