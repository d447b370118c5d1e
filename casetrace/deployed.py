"""Deciding with an exported run, exactly as the run does, without a server or a database."""

import hashlib
import os
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import torch
from safetensors.torch import load

from casetrace.arrays import Floats
from casetrace.data.encoding import Encoding
from casetrace.data.readers import read_inputs
from casetrace.data.records import from_records
from casetrace.data.schema import Schema
from casetrace.errors import Refused
from casetrace.imports.keys import fit_weights
from casetrace.networks.blueprints import Blueprint
from casetrace.networks.inputs import Inputs
from casetrace.networks.network import History
from casetrace.recipes import Architecture, DecisionRule

Queries = str | os.PathLike[str] | Sequence[Any]


@dataclass(frozen=True)
class _Description:
    run: str
    weights_sha256: str
    architecture: Architecture
    factory: str | None
    schema: Schema
    encoding: Encoding
    rule: DecisionRule


class Deployed:
    """The zip of `casetrace run export`. Queries are a file in any format that `explain` reads, or records.

    A run of the user's own architecture needs its `factory`. The zip names one, but a file does not get to run code.
    """

    def __init__(self, path: str | os.PathLike[str], *, factory: str | None = None) -> None:
        try:
            with zipfile.ZipFile(path) as archive:
                run = msgspec.json.decode(archive.read("run.json"), type=_Description)
                weights = archive.read("weights.safetensors")
        except (zipfile.BadZipFile, KeyError, msgspec.DecodeError) as error:
            raise Refused(f"{path} is not a whole export of a run ({error}).") from error
        if hashlib.sha256(weights).hexdigest() != run.weights_sha256:
            raise Refused(f"The weights in {path} are not the ones that were exported.")
        if run.factory and not factory:
            raise Refused(f'"{run.run}" was built by {run.factory}. Pass that, or where it is now, as `factory=`.')
        self.classes = run.schema.classes
        self.blueprint = Blueprint(run.architecture, run.schema, run.encoding, factory)
        module = self.blueprint.build()
        self.network = History(module, [fit_weights(load(weights), module, str(path))], run.rule).deployed

    def decide(self, queries: Queries) -> list[str]:
        return [self.classes[number] for number in self.network.decide(self._inputs(queries))]

    def probabilities(self, queries: Queries) -> Floats:
        """Return (queries, classes), in the order of `classes`."""
        return torch.from_numpy(self.network.logits(self._inputs(queries))).softmax(1).numpy()

    def _inputs(self, queries: Queries) -> Inputs:
        schema = self.blueprint.schema
        if isinstance(queries, str | os.PathLike):
            return self.blueprint.inputs(read_inputs(Path(queries), schema, labelled=False).instances)
        return self.blueprint.inputs(from_records(schema, queries))
