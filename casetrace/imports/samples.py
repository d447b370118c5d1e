"""The rows on which a model or a dataset is spot-checked."""

import numpy as np

from casetrace.arrays import Integers


def sample_rows(count: int, most: int) -> Integers:
    return np.sort(np.random.default_rng(0).choice(count, min(count, most), replace=False))
