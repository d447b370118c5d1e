"""Datasets and runs."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from casetrace.api.datasets import DatasetSummary, InstanceDetail, InstanceSummary, NewDataset, VersionSummary
from casetrace.api.runs import CheckpointSummary, NewRun, RunDetail, RunSummary
from casetrace.client.base import Base, File
from casetrace.client.transport import segment
from casetrace.data.previews import Preview
from casetrace.data.schema import ReadOptions
from casetrace.errors import Refused
from casetrace.recipes import Architecture, DecisionRule, Recipe


class Runs(Base):
    def preview(self, file: File, options: ReadOptions | None = None) -> Preview:
        """Show what `add_dataset` would read."""
        upload = self.upload(file)
        try:
            return msgspec.convert(self._done(f"uploads/{upload}/preview/", options, repeatable=True), Preview)
        finally:
            with suppress(Refused):
                self.transport.send("DELETE", f"uploads/{upload}/")

    def add_dataset(self, file: File, name: str, options: ReadOptions | None = None) -> DatasetSummary:
        self._done("datasets/", NewDataset(self.upload(file), name, options or ReadOptions()))
        return self.dataset(name)

    def dataset(self, name: str) -> DatasetSummary:
        return self._get(f"datasets/{segment(name)}/", DatasetSummary)

    def datasets(self) -> Iterator[DatasetSummary]:
        return self._list("datasets/", DatasetSummary)

    def versions(self, dataset: str) -> Iterator[VersionSummary]:
        return self._list(f"datasets/{segment(dataset)}/versions/", VersionSummary)

    def instances(self, dataset: str, version: int = 1, **selection: object) -> Iterator[InstanceSummary]:
        """Select by `label`, `state` or `id`, or by a `column` with a `value`, `low` or `high`."""
        return self._list(f"datasets/{segment(dataset)}/versions/{version}/instances/", InstanceSummary, selection)

    def instance(self, run: str, row: int) -> InstanceDetail:
        """An instance that a run's explanation names."""
        return self._get(f"runs/{segment(run)}/instances/{row}/", InstanceDetail)

    def train(
        self,
        dataset: str,
        name: str,
        architecture: Architecture | None = None,
        recipe: Recipe | None = None,
        *,
        threshold: float | None = None,
        version: int = 1,
        validation: File | None = None,
    ) -> RunDetail:
        how = architecture or Architecture(), recipe or Recipe(), DecisionRule(threshold)
        self._done("runs/", NewRun(dataset, name, version, self.upload(validation) if validation else None, *how))
        return self.run(name)

    def run(self, name: str) -> RunDetail:
        return self._get(f"runs/{segment(name)}/", RunDetail)

    def runs(self) -> Iterator[RunSummary]:
        return self._list("runs/", RunSummary)

    def checkpoints(self, run: str) -> Iterator[CheckpointSummary]:
        return self._list(f"runs/{segment(run)}/checkpoints/", CheckpointSummary)

    def export_run(self, run: str, out: File) -> Path:
        """Save the zip that `casetrace.Deployed` decides from."""
        return self.transport.download(f"runs/{segment(run)}/export.zip", Path(out))
