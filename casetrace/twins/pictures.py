"""Drawing an image, with or without an activation map over it."""

from collections.abc import Sequence
from io import BytesIO

import numpy as np
from PIL import Image

from casetrace.arrays import Array

_HEAT = (255, 96, 0)
_OPACITY = 0.7


def draw(picture: Array, activation: Sequence[Sequence[float]] | None = None, size: int = 112) -> Image.Image:
    """Scale a uint8 picture, (height, width) or (height, width, channels), so that its longer side is `size`."""
    picture = np.atleast_3d(picture)
    image = Image.fromarray(picture[..., :3] if picture.shape[2] >= 3 else picture[..., 0]).convert("RGB")
    factor = size / max(image.size)
    shape = (max(round(image.width * factor), 1), max(round(image.height * factor), 1))
    image = image.resize(shape, Image.Resampling.NEAREST if factor >= 2 else Image.Resampling.LANCZOS)
    if activation is None:
        return image
    heat = Image.fromarray((np.array(activation) * 255 * _OPACITY).astype(np.uint8))
    return Image.composite(Image.new("RGB", shape, _HEAT), image, heat.resize(shape, Image.Resampling.BICUBIC))


def overlay(picture: Array, activation: Sequence[Sequence[float]] | None, size: int = 112) -> bytes:
    """Return the same as a PNG."""
    return png(draw(picture, activation, size))


def png(image: Image.Image) -> bytes:
    file = BytesIO()
    image.save(file, "PNG")
    return file.getvalue()
