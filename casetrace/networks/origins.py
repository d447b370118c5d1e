"""Which of a table's columns each input of a network comes from, found by trying the model's own preprocessing."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from casetrace.data.instances import Instances
from casetrace.networks.inputs import Inputs

SEVERAL = "(several columns)"
NONE = "(no column)"
_VALUES_TRIED = 2000


def input_columns(instances: Instances, prepare: Callable[[Instances], Inputs]) -> tuple[str, ...]:
    """Vary one column of one row through the values that the data has, and see which input features move."""
    origins: list[str] = []
    for place, column in enumerate(instances.schema.columns):
        cells = instances.values[column.name]
        tried: Any = (cells.slice(0, _VALUES_TRIED) if column.kind == "number" else cells).unique()[:_VALUES_TRIED]
        # A null is a value of its own, and may be rare.
        tried = pa.concat_arrays([tried, pa.nulls(min(cells.null_count, 1), cells.type)])
        base = instances.take(np.zeros(len(tried), np.int64))
        varied = Instances(base.schema, base.values.set_column(place, column.name, tried), base.labels)
        parts = prepare(varied).read(np.arange(len(tried)))
        features = np.nan_to_num(np.hstack([np.asarray(part, float).reshape(len(tried), -1) for part in parts]))
        origins = origins or [NONE] * features.shape[1]
        for feature in np.flatnonzero(~np.isclose(features, features[0], rtol=1e-6, atol=1e-9).all(0)):
            origins[feature] = column.name if origins[feature] == NONE else SEVERAL
    return tuple(origins)
