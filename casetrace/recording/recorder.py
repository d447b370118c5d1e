"""Three lines in the user's own training loop."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import pyarrow as pa
import torch
from safetensors import safe_open
from torch import distributed, nn
from torch.nn.parallel import DistributedDataParallel

from casetrace.data.cells import text_of
from casetrace.data.schema import ReadOptions
from casetrace.errors import Refused
from casetrace.imports.samples import sample_rows
from casetrace.imports.tensors import serialise
from casetrace.networks.factories import describe
from casetrace.networks.outputs import call_for_logits
from casetrace.networks.randomness import random_state_kept
from casetrace.recipes import DecisionRule, Recipe
from casetrace.recording.datasets import write_items
from casetrace.recording.folder import Recording, Witness, checkpoint_name, read_recording, recorded_epochs, replacing
from casetrace.recording.tables import raw_table, table_options, telling_rows, write_table
from casetrace.recording.views import Transform, View

logger = logging.getLogger("casetrace")

_WITNESSED_ROWS = 32


class Recorder:
    """Keeps the training set and each epoch's weights in `folder`, ready for `casetrace run import`.

        with casetrace.Recorder("recording", model, loader) as recorder:
            for epoch in range(10):
                ...
                recorder.checkpoint()

    `data` and `validation` are Datasets or DataLoaders. For a table, `rows` and `validation_rows` are the DataFrames
    that they were made from, and `label` and `id` name columns. `transform` is the evaluation transform.
    `classes` names the class numbers. In distributed training only the first process records.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        model: nn.Module,
        data: Any,
        *,
        validation: Any = None,
        classes: Sequence[object] | None = None,
        transform: Transform | None = None,
        rows: Any = None,
        validation_rows: Any = None,
        label: str = "label",
        id: str | None = None,
        threshold: float | None = None,
        recipe: Recipe | None = None,
        resume: bool = False,
    ) -> None:
        self.folder, self.model = Path(folder), _unwrapped(model)
        self._active = not (distributed.is_available() and distributed.is_initialized() and distributed.get_rank())
        if not self._active:
            return
        DecisionRule(threshold)
        if validation is not None and (rows is None) != (validation_rows is None):
            raise Refused("A table with a validation set needs both `rows=` and `validation_rows=`.")
        self.folder.mkdir(parents=True, exist_ok=True)
        earlier = read_recording(self.folder) if recorded_epochs(self.folder) else None
        if recorded_epochs(self.folder) and not (resume and earlier):
            raise Refused(f"{self.folder} already holds checkpoints. Choose another folder, or pass `resume=True`.")
        with random_state_kept():
            view = View(data, transform)
            view.refuse_randomness()
            table = None if rows is None else raw_table(view, rows, label)
            telling = [] if table is None else telling_rows(table)
            self._rows = sorted({*sample_rows(len(view), _WITNESSED_ROWS).tolist(), *telling})
            self._sample = view.batch(self._rows)
            if earlier:
                self.recording = replace(earlier, deployed=None)
            else:
                classes = view.classes() if classes is None else classes
                training, names = self._write("training", view, table, label, classes)
                options = ReadOptions() if table is None else table_options(table, label, id)
                self.recording = Recording(training, names, None, options, threshold=threshold, recipe=recipe)
                if validation is not None:
                    (view := View(validation, transform)).refuse_randomness()
                    table = None if rows is None else raw_table(view, validation_rows, label)
                    file, _ = self._write("validation", view, table, label, names)
                    self.recording = replace(self.recording, validation=file)
        self.recording.write(self.folder)

    def checkpoint(self, epoch: int | None = None) -> None:
        """Record the weights as they are now, as the next epoch or, when a training goes back, as `epoch`."""
        if not self._active:
            return
        recorded = recorded_epochs(self.folder)
        epoch = max(recorded, default=0) + 1 if epoch is None else epoch
        witness = self._witness()
        with replacing(self.folder / checkpoint_name(epoch)) as path:
            path.write_bytes(serialise(self.model.state_dict(), witness.metadata() if witness else None))
        for later in (number for number in recorded if number > epoch):
            recorded[later].unlink()

    def finish(self, *, deployed: int | None = None, threshold: float | None = None) -> None:
        """Name the deployed epoch: by default the one whose weights the model now has, or else the last."""
        if not self._active or not (recorded := recorded_epochs(self.folder)):
            return
        if deployed is None:
            deployed = next((epoch for epoch in reversed(recorded) if self._has(recorded[epoch])), max(recorded))
        elif deployed not in recorded:
            raise Refused(f"Epoch {deployed} was not recorded. The epochs are {min(recorded)} to {max(recorded)}.")
        rule = DecisionRule(self.recording.threshold if threshold is None else threshold)
        self.recording = replace(self.recording, deployed=deployed, threshold=rule.threshold)
        self.recording.write(self.folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        if self._active and kind is None and self.recording.deployed is None:
            self.finish()

    def _write(
        self, name: str, view: View, table: pa.Table | None, label: str, classes: Sequence[object] | None
    ) -> tuple[str, tuple[str, ...]]:
        named = None if classes is None else tuple(map(text_of, classes))
        if table is None:
            path, highest = write_items(view, named, self.folder / name)
            return path.name, named or tuple(map(str, range(highest + 1)))
        path, found = write_table(view, table, label, self.folder / name)
        named = named or tuple(found[number] for number in sorted(found))
        for number, value in found.items():
            if named[number : number + 1] != (value,):
                raise Refused(f'Class {number} is "{value}" in the rows, and the classes are {", ".join(named)}.')
        return path.name, named

    def _witness(self) -> Witness | None:
        """Run the model on a few rows, so that an import can check that it has rebuilt the same one."""
        modes = {module: module.training for module in self.model.modules()}
        like = next(self.model.parameters())
        batch = tuple(part.to(like if part.is_floating_point() else like.device) for part in self._sample)
        try:
            with random_state_kept(), torch.no_grad():
                logits = call_for_logits(self.model.eval(), batch)
            return Witness(self._rows, self.recording.classes, logits.float().tolist())
        except Exception as error:
            logger.warning("The model's outputs were not recorded, so no import can check them: %s.", describe(error))
            return None
        finally:
            for module, mode in modes.items():
                module.training = mode

    def _has(self, checkpoint: Path) -> bool:
        with safe_open(checkpoint, "pt") as file:
            return all(torch.equal(file.get_tensor(name), own.cpu()) for name, own in self.model.state_dict().items())


def _unwrapped(model: nn.Module) -> nn.Module:
    """Calling a compiled model would compile it again, and calling a distributed one would wait for its peers."""
    inner = model.module if isinstance(model, nn.DataParallel | DistributedDataParallel) else model
    inner = getattr(inner, "_orig_mod", inner)
    return model if inner is model else _unwrapped(inner)
