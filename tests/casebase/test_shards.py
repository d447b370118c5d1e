import hashlib
import math
import struct
from datetime import datetime

import numpy as np
import pyarrow as pa
import pytest

from casebase import datasets, files, shards
from casetrace.data.instances import Instances, arrow_schema
from casetrace.data.schema import Column, Schema
from casetrace.progress import silent

SCHEMA = Schema("table", ("a", "b"), columns=(Column("salt", "number"), Column("id", "category"), Column("0", "date")))


def table(rows, seed=0):
    random = np.random.default_rng(seed)
    columns = [
        [None if value < -1 else value for value in random.normal(size=rows).tolist()],
        [[None, "", "é", "two words"][kind] for kind in random.integers(0, 4, rows)],
        [datetime(2020, 1, day) if day else None for day in random.integers(0, 9, rows).tolist()],
    ]
    return Instances(SCHEMA, pa.table(columns, schema=arrow_schema(SCHEMA)), random.integers(0, 2, rows))


@pytest.mark.parametrize("seed", range(3))
def test_any_rows_come_back_in_the_order_asked_for_across_shards(project, monkeypatch, seed):
    monkeypatch.setattr(shards, "_SHARD_BYTES", 500)
    instances = table(200, seed)
    dataset = datasets.add_dataset(project, "d", shards.store(project.pk, instances, silent), by=None)
    assert dataset.shards.count() > 5
    assert shards.read(dataset).values.equals(instances.values)
    for count in (0, 1, 50):
        rows = np.random.default_rng(seed).integers(0, 200, count)
        found = shards.read(dataset, rows)
        assert found.values.equals(instances.take(rows).values)
        assert found.labels.tolist() == instances.labels[rows].tolist()


def test_an_instance_s_digest_follows_the_documented_bytes(project):
    def text(value):
        return struct.pack("<i", -1) if value is None else struct.pack("<i", len(value.encode())) + value.encode()

    dataset = datasets.add_dataset(project, "d", shards.store(project.pk, table(40), silent), by=None)
    digests = files.arrays_of(project.pk, dataset.commitments)["digests"]
    for row, digest in zip(shards.table_of(dataset.shards.get()).to_pylist(), digests, strict=True):
        salt, name, number, category, date = row.values()
        seconds = int((date - datetime(1970, 1, 1)).total_seconds()) if date else -(2**63)
        fields = text(name) + struct.pack("<d", math.nan if number is None else number) + text(category)
        assert hashlib.sha256(salt + fields + struct.pack("<q", seconds)).digest() == digest.tobytes()
