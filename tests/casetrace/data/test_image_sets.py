import io
import zipfile

import numpy as np
import pytest
from PIL import ExifTags, Image

from casetrace.data import limits
from casetrace.data.pictures import png
from casetrace.errors import Refused
from tests.casetrace.data.readings import labels, notes

PIXELS = np.random.default_rng(0).integers(0, 256, (6, 10, 3), np.uint8)
PIXELS[0, 0] = 0, 0, 255


def encoded(image, format="PNG", **options):
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def plain(colour="red", size=(8, 8), mode="RGB", format="PNG"):
    return encoded(Image.new(mode, size, colour), format)


@pytest.fixture(params=["folder", "zip"])
def images(request, tmp_path_factory):
    """Save files, given by name, as a folder or a zip. A bare name is a red square."""

    def save(*names, files=None):
        root = tmp_path_factory.mktemp("images")
        files = dict.fromkeys(names, plain()) | (files or {})
        if request.param == "zip":
            with zipfile.ZipFile(root / "images.zip", "w") as archive:
                for name, data in files.items():
                    archive.writestr(name, data)
            return root / "images.zip"
        for name, data in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(data)
        return root

    return save


def test_folders_are_classes_and_litter_is_ignored(dataset, images):
    litter = dict.fromkeys(["__MACOSX/pets/cat/._1.png", "pets/.DS_Store", "pets/cat/Thumbs.db", "README.txt"], b"x")
    reading = dataset(images("pets/cat/1.png", "pets/cat/more/2.PNG", "pets/dog/1.png", files=litter))
    assert labels(reading) == ["cat", "cat", "dog"]
    assert reading.instances.ids.to_pylist() == ["pets/cat/1.png", "pets/cat/more/2.PNG", "pets/dog/1.png"]
    assert 'Skipped 1 file other than images: "README.txt"' in notes(reading)


def test_a_zips_rows_are_in_its_own_order(dataset, tmp_path):
    with zipfile.ZipFile(tmp_path / "images.zip", "w") as archive:
        for name in ("dog/1.png", "cat/2.png", "dog/3.png"):
            archive.writestr(name, plain())
    assert labels(dataset(tmp_path / "images.zip")) == ["dog", "cat", "dog"]


def test_the_test_folder_is_the_validation_set_and_the_inputs(dataset, inputs, images):
    path = images("train/bus/1.png", "train/train/1.png", "test/train/2.png")
    reading = dataset(path)
    assert (labels(reading), reading.validation.labels.tolist()) == (["bus", "train"], [1])
    assert inputs(path, reading, labelled=True).instances.ids.to_pylist() == ["test/train/2.png"]


def test_a_class_may_be_named_train(dataset, images):
    reading = dataset(images("test/1.png", "train/1.png"))
    assert (labels(reading), reading.validation) == (["test", "train"], None)


def test_sizes_and_modes_are_brought_to_one_shape(dataset, images):
    files = {
        "a/1.png": plain(100, (20, 10), "L"),
        "a/2.png": plain((0, 0, 255, 0), (8, 8), "RGBA"),
        "b/3.png": plain(100 * 257, (10, 30), "I;16"),
        "b/4.gif": plain("blue", (12, 12), format="GIF"),
        "b/5.tif": plain((0, 255, 255, 0), (10, 10), "CMYK", "TIFF"),
    }
    reading = dataset(images(files=files))
    assert reading.instances.schema.shape == (10, 10, 3)
    assert reading.instances.array()[:, 5, 5].tolist() == [[100] * 3, [255] * 3, [100] * 3, [0, 0, 255], [255, 0, 0]]
    assert "5 sizes" in notes(reading)


@pytest.mark.parametrize(("fit", "corner"), [("crop", 0), ("stretch", 255)])
def test_other_proportions_are_cropped_or_stretched_for_queries_too(dataset, inputs, images, fit, corner):
    wide = np.zeros((4, 16), np.uint8)
    wide[:, :5] = 255
    reading = dataset(images(files={"a/1.png": png(wide), "b/1.png": png(wide)}), image_size=(4, 4), image_fit=fit)
    assert reading.instances.array()[0, 0, 0].tolist() == [pytest.approx(corner, abs=30)]
    assert np.array_equal(inputs(png(wide), reading, "query.png").instances.array(), reading.instances.array()[:1])


@pytest.mark.parametrize("format", ["PNG", "TIFF", "WEBP"])
def test_a_photo_is_turned_upright(dataset, images, format):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    sideways = encoded(Image.fromarray(np.rot90(PIXELS)), format, exif=exif, lossless=True)
    reading = dataset(images(files={f"a/1.{format}": sideways, "b/1.png": png(PIXELS)}))
    assert np.array_equal(reading.instances.array(), [PIXELS, PIXELS])


def test_large_photos_are_shrunk(dataset, images):
    photo = encoded(Image.fromarray(PIXELS).resize((1600, 1200)), "JPEG")
    reading = dataset(images(files={"a/1.jpg": photo, "b/1.jpg": photo}))
    assert reading.instances.schema.shape == (256, 341, 3)
    expected = np.asarray(Image.fromarray(PIXELS).resize((341, 256)), float)
    assert np.abs(reading.instances.array() - expected).mean() < 3


def test_queries_need_no_class_folders_unless_they_must_be_labelled(dataset, inputs, images):
    like, path = dataset(images("cat/1.png", "dog/1.png")), images("1.png", "Dog/2.png")
    assert labels(inputs(path, like)) == [None, "dog"]
    with pytest.raises(Refused, match=r'"1.png" is not in a folder named after a class'):
        inputs(path, like, labelled=True)


@pytest.mark.parametrize(
    ("names", "files", "message"),
    [
        (["cat/1.png", "cat/2.png"], {}, "at least two classes"),
        (["logo.png", "cat/1.png", "dog/1.png"], {}, '"logo.png" is not in a class\'s folder'),
        (["may/cat/1.png", "may/dog/1.png", "june/cat/1.png", "june/dog/1.png"], {}, "the classes could be"),
        (["cat/1.png"], {"dog/1.png": png(PIXELS)[:60]}, "dog/1.png: it is damaged"),
        (["cat/1.png", "dog/1.png"], {"dog/2.heic": b"x"}, "Save such images as PNG or JPEG"),
        ([], {"a.txt": b"x", "b.txt": b"x"}, "holds no images"),
    ],
)
def test_a_set_that_cannot_be_read_whole_is_refused(dataset, images, names, files, message):
    with pytest.raises(Refused, match=message):
        dataset(images(*names, files=files))


@pytest.mark.parametrize("limit", ["PIXELS", "IMAGES", "IMAGE_BYTES", "UNPACKED_BYTES"])
def test_a_set_past_a_limit_is_refused(dataset, images, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(Refused, match="the limit is 1"):
        dataset(images("cat/1.png", "dog/1.png"))


@pytest.mark.parametrize("image", [PIXELS, PIXELS / 255, PIXELS * 1.0, PIXELS / 50 - 2])
def test_an_image_is_drawn_alike_on_any_scale(image):
    drawn = np.asarray(Image.open(io.BytesIO(png(image))), int)
    assert np.abs(drawn - PIXELS).max() <= 2
