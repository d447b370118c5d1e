import base64

import msgspec
import numpy as np

from casetrace.data.pictures import png
from casetrace.data.previews import ColumnPreview, Preview, RowPreview, preview
from tests.casetrace.data.readings import LOANS


def test_a_tables_preview_has_its_columns_classes_first_rows_and_notes(dataset):
    reading = dataset(LOANS)
    seen = msgspec.json.decode(msgspec.json.encode(preview(reading, rows=2)), type=Preview)
    assert (seen.instances, seen.classes, seen.notes) == (4, {"default": 2, "paid": 2}, reading.notes)
    assert seen.columns[1:3] == (ColumnPreview("income", "number", 1, None), ColumnPreview("city", "category", 0, 3))
    assert seen.rows[1:] == (RowPreview(1, "default", "008", ("51", "", "São Paulo", "2023-12-02")),)


def test_images_are_shown_from_all_over_the_set(dataset, tmp_path):
    x = np.random.default_rng(0).integers(0, 256, (40, 8, 8), np.uint8)
    np.savez(tmp_path / "images.npz", x=x, y=np.arange(40) // 20)
    rows = preview(dataset(tmp_path / "images.npz"), rows=2).rows
    assert [(row.label, base64.b64decode(row.picture)) for row in rows] == [("0", png(x[0])), ("1", png(x[20]))]
