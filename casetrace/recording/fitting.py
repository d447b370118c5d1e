"""How to bring images of mixed sizes to one size, so that the model still sees what it saw in training."""

from functools import partial
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageOps

from casetrace.data.schema import ReadOptions
from casetrace.imports.samples import sample_rows
from casetrace.recording.views import View, as_array, as_pixels

_TRIED = 16
_USUAL_SIDE = 224
_USUAL_CROPS = (1.0, 0.95, 0.9, 0.875)


def image_options(view: View) -> ReadOptions:
    """Try stretching, and cropping to several sizes, and keep the one that changes the transform's result least."""
    rows = sample_rows(len(view), _TRIED).tolist()
    (seen,) = view.batch(rows)
    height, width = seen.shape[2:] if seen.ndim == 4 else (_USUAL_SIDE, _USUAL_SIDE)
    candidates = [ReadOptions(image_size=(height, width), image_fit="stretch")]
    candidates += [ReadOptions(image_size=(int(height / crop), int(width / crop))) for crop in _USUAL_CROPS]

    def change(options: ReadOptions) -> float:
        return float(np.abs(as_array(as_imported(view, options).batch(rows)[0].float() - seen)).mean())

    return min(candidates, key=change)


def as_imported(view: View, options: ReadOptions) -> View:
    """Return the items as an import with these options will give them to the model."""
    return view.preceded_by(partial(_fit, options, options.image_size[::-1])) if options.image_size else view


def _fit(options: ReadOptions, size: tuple[int, int], image: Any) -> Any:
    fit = ImageOps.fit if options.image_fit == "crop" else Image.Image.resize
    fitted = fit(Image.fromarray(as_pixels(image)), size, Image.Resampling.BILINEAR)
    if isinstance(image, torch.Tensor):
        return torch.from_numpy(np.atleast_3d(np.array(fitted))).permute(2, 0, 1)
    return fitted if isinstance(image, Image.Image) else np.array(fitted)
