"""A file of inputs with the predictions that the user's own model made for them."""

from dataclasses import replace
from pathlib import Path

from casetrace.data.instances import Instances
from casetrace.data.readers import read_inputs
from casetrace.data.schema import Schema

COLUMN = "prediction"


def read_predictions(path: Path, schema: Schema, name: str) -> Instances:
    """A table has a column "prediction", and may keep its true labels too. Images and arrays are labelled by it."""
    if schema.kind == "table" and not schema.positions:
        schema = replace(schema, label=COLUMN)
    return read_inputs(path, schema, labelled=True, name=name).instances
