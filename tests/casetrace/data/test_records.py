import base64
import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from casetrace.data.instances import Instances
from casetrace.data.pictures import png
from casetrace.data.records import from_records, to_records
from casetrace.data.schema import Column, Schema
from casetrace.errors import Refused

COLUMNS = (Column("income", "number"), Column("city", "category"), Column("opened", "date"), Column("note", "text"))
TABLE = Schema("table", ("default", "paid"), columns=COLUMNS, label="outcome", id="id")
IMAGE = Schema("image", ("a", "b"), shape=(2, 3, 1), dtype="uint8")
GOOD = {"income": 1, "city": "Oslo", "opened": None}


def test_records_are_typed_like_a_file():
    records = [
        {"Opened": "31 Jan 2024", "city": 7.0, "income": "1,200.5", "outcome": "Paid", "id": 12, "other": []},
        {"income": "n/a", "city": " NA ", "opened": None, "note": "rush"},
    ]
    instances = from_records(TABLE, records)
    assert to_records(instances) == [
        {"income": 1200.5, "city": "7", "opened": "2024-01-31", "note": None},
        {"income": None, "city": "NA", "opened": None, "note": "rush"},
    ]
    assert (instances.labels.tolist(), instances.ids.to_pylist()) == ([1, -1], ["12", None])


def test_a_json_number_is_never_reread_by_its_neighbours_spelling():
    instances = from_records(TABLE, [GOOD | {"income": 1.234}, GOOD | {"income": "2,5"}, GOOD | {"income": "3,5"}])
    assert instances.values["income"].to_pylist() == [1.234, 2.5, 3.5]


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"income": 1, "opened": None}, 'input 1: it lacks the column "city"'),
        (GOOD | {"income": "lots"}, 'input 1: "income" is "lots", not a number'),
        (GOOD | {"income": True}, 'input 1: "income" is "true", not a number'),
        (GOOD | {"income": 10**400}, "input 1.*too large"),
        (GOOD | {"opened": "01/02/2024"}, "input 1.*the day or the month"),
        (GOOD | {"opened": "0000-01-01"}, "input 1.*years 1 and 9999"),
        ([1, "Oslo"], "input 1: it must be an object"),
    ],
)
def test_a_bad_record_is_named(record, message):
    with pytest.raises(Refused, match=message):
        from_records(TABLE, [GOOD, record])


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(st.tuples(st.floats(-1e38, 1e38) | st.none(), st.text(), st.datetimes() | st.none()), min_size=1))
def test_a_tables_instances_come_back_exactly_through_json(rows):
    records = [
        {"income": income, "city": text, "opened": opened and opened.isoformat(), "note": text}
        for income, text, opened in rows
    ]
    instances = from_records(TABLE, records)
    assert instances.values["income"].to_pylist() == [row[0] for row in rows]
    assert instances.values["opened"].to_pylist() == [row[2] and row[2].replace(microsecond=0) for row in rows]
    assert from_records(TABLE, json.loads(json.dumps(to_records(instances)))).values.equals(instances.values)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.data())
def test_any_json_is_read_or_refused(data):
    leaves = st.none() | st.booleans() | st.integers() | st.floats() | st.text("0123456789-/.,:eT$ \0\ud800é")
    values = st.recursive(leaves, lambda inner: st.lists(inner, max_size=3), max_leaves=6)
    objects = st.fixed_dictionaries(dict.fromkeys([*GOOD, "outcome", "id"], st.none() | values))
    for schema, records in ((TABLE, objects), (IMAGE, values)):
        given = data.draw(st.lists(records, min_size=1, max_size=3))
        try:
            assert len(to_records(from_records(schema, given))) == len(given)
        except Refused as refusal:
            str(refusal).encode()


@pytest.mark.parametrize(
    ("kind", "shape", "dtype"),
    [
        ("image", (2, 3, 1), "uint8"),
        ("image", (2, 3, 3), "uint8"),
        ("image", (2, 3, 4), "uint8"),
        ("image", (3, 3, 3), "float32"),
        ("array", (5,), "float64"),
    ],
)
def test_images_and_arrays_come_back_exactly_through_json(kind, shape, dtype):
    schema = Schema(kind, ("a", "b"), shape=shape, dtype=dtype)
    x = np.random.default_rng(0).uniform(0, 255, (4, *shape)).astype(dtype)
    records = json.loads(json.dumps(to_records(Instances.from_array(schema, x, np.zeros(4, int)))))
    assert np.array_equal(from_records(schema, records).array(), x)


def test_an_image_may_be_nested_lists_a_file_or_a_data_url():
    pixels = [[0, 10, 20], [30, 40, 255]]
    file = base64.b64encode(png(np.uint8(pixels))).decode()
    instances = from_records(IMAGE, [pixels, file, f"data:image/png;base64,{file}"])
    assert instances.array()[..., 0].tolist() == [pixels] * 3


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ([[1, 2], [3, 4]], r"input 0: each instance has the shape \(2, 2\), and the dataset's have \(2, 3\)"),
        ([[1, 2, 3], [4]], "differ in length"),
        ([[1, 2, 3], [4, 5, float("nan")]], "input 0: it holds NaN"),
        ([[1, 2, 3], [4, 5, 256]], "from 0 to 255"),
        ("bm90IGFuIGltYWdl", "not an image"),
    ],
)
def test_a_bad_image_is_refused(record, message):
    with pytest.raises(Refused, match=message):
        from_records(IMAGE, [record])


def test_records_need_neither_duckdb_nor_torch():
    code = "import sys, casetrace.data.records; assert not {'duckdb', 'torch'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
