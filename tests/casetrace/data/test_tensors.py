import numpy as np
import pytest

from casetrace.data import limits
from casetrace.data.encoding import Encoding
from casetrace.errors import Refused
from tests.casetrace.data.readings import labels, notes

X = np.random.default_rng(0).integers(0, 256, (4, 8, 9), np.uint8)
Y = np.array([0, 1, 1, 0])


@pytest.fixture
def npz(tmp_path):
    def save(**arrays):
        np.savez_compressed(tmp_path / "data.npz", **arrays)
        return tmp_path / "data.npz"

    return save


def test_the_test_part_becomes_the_validation_set_and_the_inputs(dataset, inputs, npz):
    path = npz(x_train=X, y_train=Y, x_test=X[2:], y_test=Y[2:].astype(float), names=np.array([None]))
    reading = dataset(path)
    assert (reading.instances.array()[..., 0] == X).all()
    assert (labels(reading), reading.validation.labels.tolist()) == (["0", "1", "1", "0"], [1, 0])
    assert 'not used: "names"' in notes(reading)
    assert (inputs(path, reading).instances.array() == reading.validation.array()).all()


@pytest.mark.parametrize(
    ("shape", "kind", "encoded"),
    [
        ((5,), "array", (5,)),
        ((20, 3), "array", (20, 3)),
        ((8, 9), "image", (1, 8, 9)),
        ((8, 9, 3), "image", (3, 8, 9)),
        ((3, 8, 9), "image", (3, 8, 9)),
        ((1, 8, 9), "image", (1, 8, 9)),
    ],
)
def test_images_are_told_from_other_arrays_and_can_be_had_back_unchanged(dataset, npz, shape, kind, encoded):
    x = np.random.default_rng(0).normal(size=(4, *shape)).astype(np.float32)
    instances = dataset(npz(x=x, y=Y)).instances
    assert instances.schema.kind == kind
    assert Encoding.fit(instances, np.arange(4)).encode(instances).shape == (4, *encoded)
    assert np.array_equal(Encoding.unchanged(instances.schema).encode(instances), x)


@pytest.mark.parametrize("y", [Y[:, None], np.eye(2)[Y], Y.astype("S"), Y.astype(str), Y.astype(np.float32)])
def test_labels_may_be_a_column_one_hot_text_or_floats(dataset, npz, y):
    assert labels(dataset(npz(x=X, y=y))) == ["0", "1", "1", "0"]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"images": X, "y": Y}, 'no array named "x", only "images", "y"'),
        ({"x": X}, 'no array named "y"'),
        ({"x": X, "y": Y[:3]}, r"shape \(3,\).*each of 4"),
        ({"x": Y, "y": Y}, r"x has the shape \(4,\)"),
        ({"x": X, "y": Y * 0}, "two classes"),
        ({"x": X, "y": [0.1, 0.7, 2.3, 1.9]}, "continuous"),
        ({"x": X, "y": [0, 1, np.nan, 1]}, "row 2: it has no label"),
        ({"x": [[1, 2], [3, np.nan]], "y": [0, 1]}, "data.npz, row 1: it holds NaN"),
        ({"x": np.float16([[np.inf], [1]]), "y": [0, 1]}, "row 0: it holds inf"),
        ({"x": X.astype(str), "y": Y}, "real numbers"),
        ({"x": X, "y": Y.astype(object)}, "never unpickled"),
        ({"x_train": X, "y_train": Y, "x_test": X[:, 1:], "y_test": Y}, r"x_test: .*shape \(7, 9\).*\(8, 9\)"),
        ({"x_train": X, "y_train": Y, "x_test": X, "y_test": Y + 1}, 'x_test, row 1: the label "2"'),
    ],
)
def test_a_bad_npz_is_refused_with_the_cause(dataset, npz, arrays, message):
    with pytest.raises(Refused, match=message):
        dataset(npz(**arrays))


@pytest.mark.parametrize("x", [X[0], X[:1], X[:1, None], X[:1].reshape(1, -1), X[:1].astype(float)])
def test_a_query_may_be_one_image_in_any_layout(dataset, inputs, npz, tmp_path, x):
    np.save(tmp_path / "query.npy", x)
    reading = inputs(tmp_path / "query.npy", dataset(npz(x=X, y=Y)))
    assert np.array_equal(reading.instances.array()[..., 0], X[:1])
    assert labels(reading) == [None]


def test_pixels_on_another_scale_are_converted_if_plain_and_refused_if_not(dataset, inputs, npz):
    bytes_, floats = dataset(npz(x=X.astype(int), y=Y)), dataset(npz(x=X / 255, y=Y))
    assert np.allclose(inputs(npz(x=X), floats).instances.array(), floats.instances.array())
    with pytest.raises(Refused, match="whole numbers from 0 to 255"):
        inputs(npz(x=X / 255), bytes_)
    with pytest.raises(Refused, match="run from 0 to 1"):
        inputs(npz(x=X * 1.0), floats)


def test_an_npz_that_unpacks_past_the_limit_is_refused(dataset, npz, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 10_000)
    with pytest.raises(Refused, match="bytes unpacked"):
        dataset(npz(x=np.zeros((4, 10_000)), y=Y))


def test_an_npy_with_a_damaged_header_is_refused(dataset, inputs, npz, tmp_path):
    np.save(tmp_path / "query.npy", X)
    damaged = (tmp_path / "query.npy").read_bytes().replace(b"}", b"{", 1)
    with pytest.raises(Refused, match="damaged"):
        inputs(damaged, dataset(npz(x=X, y=Y)), "query.npy")
