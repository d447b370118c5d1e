"""What users take away: a run to deploy, a plan to retrain on, and lists for a spreadsheet."""

import csv
import io
import json
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import IO

from casebase import files, remedies
from casebase.access import Actor, Right, require
from casebase.models import Remedy, Run

_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?([eE][+-]?\d+)?")


def write_run(run: Run, file: IO[bytes], *, by: Actor) -> None:
    """Write a zip of the deployed weights and all that is needed to decide as the run does."""
    require(by, Right.BUILD, run.project)
    deployed = run.checkpoints.latest("epoch")
    description = {
        "run": run.name,
        "epoch": deployed.epoch,
        "weights_sha256": deployed.weights,
        "architecture": run.architecture_json,
        "factory": run.factory.path if run.factory else None,
        "schema": run.dataset.schema_json,
        "encoding": run.encoding_json,
        "rule": run.rule_json,
        "libraries": run.libraries,
    }
    with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
        archive.writestr("run.json", json.dumps(description, indent=2))
        archive.write(files.path_of(run.project_id, deployed.weights), "weights.safetensors")


def plan_csv(remedy: Remedy, *, by: Actor) -> Iterator[str]:
    require(by, Right.READ, remedy.project)
    remedies.edits_of(remedy)
    return csv_lines(("row", "weight", "label"), remedies.plan_rows(remedy))


def csv_lines(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    for row in chain([header], rows):
        line = io.StringIO()
        csv.writer(line).writerow(map(_inert, row))
        yield line.getvalue()


def _inert(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if formula else cell
