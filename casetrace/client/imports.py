"""Runs that were trained elsewhere, and the uploads in parts that carry them."""

import hashlib
import os
from pathlib import Path
from typing import TypedDict, Unpack
from uuid import UUID

import msgspec

from casetrace.api.envelopes import JobSummary
from casetrace.api.imports import Imported, NewParts, Parts, RunImport
from casetrace.client.base import Base, File
from casetrace.client.transport import RequestRefused
from casetrace.imports.sending import opened, run_name, with_folder
from casetrace.recipes import Architecture, Recipe

_PART = 8 * 2**20


class ImportOptions(TypedDict, total=False):
    """Those of `casetrace run import`. `remedy` is a remedy's id, and goes with its `name`."""

    name: str | None
    architecture: str | Architecture
    dataset: str
    version: int
    deployed: int | str
    threshold: float
    recipe: Recipe
    weights_key: str
    validation: File
    predictions: File
    remedy: UUID


class Imports(Base):
    def import_run(self, folder: File, **options: Unpack[ImportOptions]) -> Imported:
        """Import a recording or a folder of checkpoints. If it is cut off, calling it again sends only the rest."""
        imported = msgspec.convert(self.wait(self.start_run_import(folder, **options).job).result, Imported)
        if imported.judging:
            self.wait(imported.judging)
        return imported

    def start_run_import(self, folder: File, wait: float = 0, **options: Unpack[ImportOptions]) -> JobSummary:
        architecture, deployed = options.get("architecture"), options.get("deployed")
        asked = RunImport(
            options.get("name") or run_name(Path(folder)),
            architecture=Architecture(architecture) if isinstance(architecture, str) else architecture,
            dataset=options.get("dataset"),
            version=options.get("version", 1),
            validation=self.upload(options["validation"]) if "validation" in options else None,
            predictions=self.upload(options["predictions"]) if "predictions" in options else None,
            deployed=None if deployed is None else str(deployed),
            threshold=options.get("threshold"),
            recipe=options.get("recipe"),
            weights_key=options.get("weights_key"),
            remedy=options.get("remedy"),
        )
        asked = with_folder(asked, Path(folder), self.upload_in_parts)
        return self.transport.call("POST", "run-imports/", JobSummary, body=asked, query={"wait": wait})

    def upload_in_parts(self, path: File, name: str | None = None) -> UUID:
        """Send whatever part of a file the server does not have yet."""
        with opened(Path(path)) as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
            new = NewParts(name or Path(path).name, file.seek(0, os.SEEK_END), digest)
            parts = self._begin(new)
            while (offset := parts.received) < parts.size:
                file.seek(offset)
                part = {"content": file.read(_PART), "query": {"offset": offset}}
                try:
                    parts = self.transport.call("PUT", f"parts/{parts.upload}/", Parts, **part)
                except RequestRefused as refusal:
                    # The part had arrived after all, and only the answer was lost.
                    if refusal.code != "conflict" or (parts := self._begin(new)).received == offset:
                        raise
                self.progress(f"Uploading {new.name}", parts.received, parts.size)
        return parts.upload

    def _begin(self, new: NewParts) -> Parts:
        return self.transport.call("POST", "parts/", Parts, body=new, repeatable=True)
