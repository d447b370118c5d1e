"""The inputs of decisions, each in a row of its own that can be erased."""

import json
from collections.abc import Sequence

import numpy as np

from casebase.models import Input, Project
from casebase.models.base import compact_json
from casebase.models.decisions import REFERENCE_LENGTH
from casetrace.data.instances import UNKNOWN, Instances
from casetrace.data.records import from_records, to_records
from casetrace.data.schema import Schema
from casetrace.errors import Refused


def sealed(project: Project, instances: Instances, references: Sequence[str]) -> list[Input]:
    """Make an input of each instance, ready to insert."""
    if instances.schema.kind == "table":
        packed = [compact_json(record).encode() for record in to_records(instances)]
    else:
        packed = [row.tobytes() for row in instances.array()]
    inputs = []
    for reference, values in zip(references, packed, strict=True):
        if len(reference) > REFERENCE_LENGTH or "\0" in reference:
            raise Refused(f"A reference is up to {REFERENCE_LENGTH} characters of text: {reference[:40]!r} is not.")
        inputs.append(Input(project_id=project.pk, reference=reference, values=values))
        inputs[-1].seal()
    return inputs


def instances_of(schema: Schema, inputs: Sequence[Input]) -> Instances:
    if any(one.erased for one in inputs):
        raise Refused("This decision's input has been erased.")
    if schema.kind == "table":
        return from_records(schema, [json.loads(bytes(one.values)) for one in inputs])
    x = np.frombuffer(b"".join(one.values for one in inputs), schema.dtype).reshape(-1, *schema.shape)
    return Instances.from_array(schema, x, np.full(len(inputs), UNKNOWN))
