"""Drawing an image, with or without an activation map over it."""

from collections.abc import Sequence
from io import BytesIO

import numpy as np
from PIL import Image

from casetrace.arrays import Array
from casetrace.data.pictures import png

_HEAT = (255, 96, 0)
_OPACITY = 0.75


def draw(picture: Array, activation: Sequence[Sequence[float]] | None = None, size: int = 112) -> Image.Image:
    """Scale (height, width) or (height, width, channels) so that its longer side is `size`."""
    image = Image.open(BytesIO(png(picture))).convert("RGB")
    factor = size / max(image.size)
    shape = (max(round(image.width * factor), 1), max(round(image.height * factor), 1))
    image = image.resize(shape, Image.Resampling.NEAREST if factor >= 2 else Image.Resampling.LANCZOS)
    if activation is None:
        return image
    heat = Image.fromarray((np.array(activation) * 255 * _OPACITY).astype(np.uint8))
    return Image.composite(Image.new("RGB", shape, _HEAT), image, heat.resize(shape, Image.Resampling.BICUBIC))


def overlay(picture: Array, activation: Sequence[Sequence[float]] | None, size: int = 112) -> bytes:
    """Return the same as a PNG."""
    return png(np.asarray(draw(picture, activation, size)))
