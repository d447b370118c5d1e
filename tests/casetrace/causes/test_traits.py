import subprocess
import sys
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest

from casetrace.causes.differences import difference_picture, mean_difference
from casetrace.causes.traits import in_common
from casetrace.data.instances import Instances, arrow_schema
from casetrace.data.schema import Column, Schema

ROWS = np.arange(3000)
pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def people():
    random = np.random.default_rng(0)
    kinds = {"education": "number", "income": "number", "applied": "date", "note": "text", "empty": "number"}
    columns = (Column("sex", "category", {"2": "Female"}), *(Column(*each) for each in kinds.items()))
    values = [
        random.choice(["1", "2"], len(ROWS)),
        random.integers(1, 17, len(ROWS)).astype(float),
        [None if row % 30 == 0 else random.normal(50, 10) for row in ROWS],
        [datetime(2020, 1, 1) + timedelta(int(day)) for day in random.integers(0, 50, len(ROWS))],
        ["the same"] * len(ROWS),
        [None] * len(ROWS),
    ]
    schema = Schema("table", ("no", "yes"), columns=columns)
    return Instances(schema, pa.table(values, schema=arrow_schema(schema)), ROWS // 7 % 2)


def test_a_trait_is_told_in_the_users_own_columns_and_values(people):
    group = (people.values["sex"].to_numpy() == "2") & (people.values["education"].to_numpy() >= 13)
    rows = np.concatenate([ROWS[group][:92], ROWS[~group][:8]])
    common = in_common(people, rows, ROWS)
    assert set(common.traits[0].description.split(" and ")) == {"sex = Female", "education >= 13"}
    assert (common.traits[0].share, common.traits[0].data_share) == (0.92, group.mean())
    assert common.common_cause
    assert common.summary.startswith("92% are ")
    assert sum(common.labels.values()) == common.size == 100


def test_missing_values_and_dates_can_be_traits(people):
    assert in_common(people, ROWS[::30], ROWS).traits[0].description == "income is missing"
    late = ROWS[people.values["applied"].to_numpy() >= np.datetime64("2020-02-16")]
    assert in_common(people, late, ROWS).traits[0].description == "applied >= 2020-02-16"


def test_random_rows_look_like_ordinary_data(people):
    random = np.random.default_rng(1)
    for size in (0, 1, 5, 8, 20, 50, 500, len(ROWS)):
        common = in_common(people, random.choice(ROWS, size, replace=False), ROWS)
        assert (common.traits, common.common_cause) == ((), False)


def test_what_merely_goes_with_the_label_is_no_trait(people):
    labels = (people.values["education"].to_numpy() >= 15).astype(int)
    educated = Instances(people.schema, people.values, labels)
    assert not in_common(educated, ROWS[labels == 1][:60], ROWS).traits


def test_a_patch_shows_in_the_mean_difference_from_the_class():
    labels = np.arange(400) % 2
    x = np.random.default_rng(0).integers(0, 100, (400, 12, 12, 3)) + 100 * labels[:, None, None, None]
    x[:20, :2, :2, 0] = 255
    images = Instances.from_array(Schema("image", ("a", "b"), shape=(12, 12, 3), dtype="uint8"), x, labels)
    difference = mean_difference(images, ROWS[:20], ROWS[:400])
    assert difference[:2, :2, 0] == pytest.approx(255 - 99.5, abs=5)
    assert np.abs(difference[2:]).max() < 30
    picture = difference_picture(difference).astype(int)
    assert picture[0, 0, 0] > picture[0, 0, 2] + 100
    assert picture[2:].min() > 200
    assert in_common(images, ROWS[:20], ROWS[:400]).common_cause
    assert not any(in_common(images, ROWS[20:stop], ROWS[:400]).common_cause for stop in (25, 40, 200))


def test_traits_and_verdicts_need_no_torch():
    code = "import sys, casetrace.causes.traits, casetrace.remedies.verdicts; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
