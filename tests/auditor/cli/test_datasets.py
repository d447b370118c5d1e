import numpy as np
import pytest
from PIL import Image

from casebase.models import Dataset, Upload

TABLE = "Loans\nref;sex;income;opened;remark;result\n" + "".join(
    f"{row};{1 + row % 2};{['??', '1.200', '980'][row % 3]};01/0{1 + row % 9}/2024;remark {row};{row % 2}\n"
    for row in range(30)
)
SETTLED = ("--decimal", ",", "--dates", "day-first", "--missing", "??")


@pytest.fixture
def table(tmp_path):
    (tmp_path / "loans.csv").write_text(TABLE)
    return tmp_path / "loans.csv"


def test_a_tables_options_reach_the_dataset(casetrace, table):
    named = ("--label", "Result", "--id", "ref", "--class-name", "1", "late", "--code-name", "sex", "2", "female")
    [added] = casetrace("dataset", "add", table, "--name", "loans", *SETTLED, *named)
    assert (added["instances"], added["classes"], added["text"]) == (30, {"0": 15, "1": 15}, ["remark"])
    assert added["features"] == [
        {"name": "sex", "kind": "category", "names": {"2": "female"}},
        {"name": "income", "kind": "number", "names": {}},
        {"name": "opened", "kind": "date", "names": {}},
    ]
    assert Dataset.objects.get().schema.class_names == {"1": "late"}
    assert "Skipped 1 line above the table" in casetrace("dataset", "list", as_json=False)


def test_a_preview_shows_what_would_be_read_and_keeps_nothing(casetrace, table):
    shown = casetrace("dataset", "preview", table, *SETTLED, as_json=False)
    assert "2024-01-01 | 2024-02-01" in shown
    assert "1200 | 980" in shown
    assert not Dataset.objects.exists()
    assert not Upload.objects.exists()


def test_a_refused_file_leaves_nothing_and_its_name_stays_free(casetrace, table):
    assert 'loans.csv, row 1: "income" is "1.200"' in casetrace("dataset", "add", table, "--name", "loans", status=2)
    assert not Dataset.objects.exists()
    assert not Upload.objects.exists()
    casetrace("dataset", "add", table, "--name", "loans", *SETTLED)


def test_a_folder_of_images_is_imported_through_its_links(casetrace, tmp_path):
    for folder in ("pets/cat", "elsewhere"):
        (tmp_path / folder).mkdir(parents=True)
        Image.fromarray(np.zeros((9, 9), np.uint8)).save(tmp_path / folder / "1.png")
    (tmp_path / "pets/dog").symlink_to(tmp_path / "elsewhere")
    [added] = casetrace("dataset", "add", tmp_path / "pets", "--name", "pets", "--image-size", 4, 6)
    assert (added["classes"], added["shape"]) == ({"cat": 1, "dog": 1}, [4, 6, 1])
