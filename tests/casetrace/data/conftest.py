import pytest

from casetrace.data.readers import read_dataset, read_inputs
from casetrace.data.schema import ReadOptions


@pytest.fixture
def saved(tmp_path):
    """Write text or bytes to a file. A path is passed through."""

    def save(content, name="loans.csv"):
        if not isinstance(content, str | bytes):
            return content
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.fixture
def dataset(saved):
    return lambda content, name="loans.csv", **options: read_dataset(saved(content, name), ReadOptions(**options))


@pytest.fixture
def inputs(saved):
    def read(content, like, name="queries.csv", labelled=False):
        return read_inputs(saved(content, name), like.instances.schema, labelled=labelled)

    return read
