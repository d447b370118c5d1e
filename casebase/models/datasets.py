"""Datasets and their versions. Instances rest in columnar files, since a row each would make imports crawl."""

from functools import cached_property

import msgspec
from django.db import models

from casebase.models.base import Document, Evidence, FileDigest
from casebase.models.projects import NAME_LENGTH
from casetrace.data.schema import Schema
from casetrace.recipes import Edits


class Dataset(Evidence):
    changing = ("notes",)

    name = models.CharField(max_length=NAME_LENGTH, null=True)  # noqa: DJ001 - many can be unnamed, and names are unique
    """None for a validation set."""
    schema_json = Document()
    size = models.PositiveIntegerField()
    counts = Document()
    """Instances by label, as imported."""
    notes = Document(default=list)
    """What the reader matched, inferred or skipped. They can quote values, so an erasure replaces them."""
    commitments = FileDigest()
    """Each instance's label and salted digest."""
    validation = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")

    class Meta:
        constraints = (models.UniqueConstraint(fields=("project", "name"), name="one_dataset_per_name"),)

    @cached_property
    def schema(self) -> Schema:
        return msgspec.convert(self.schema_json, Schema)


class Shard(Evidence):
    """The values and salts of consecutive instances. Erasing one rewrites the file."""

    changing = ("file",)

    dataset = models.ForeignKey(Dataset, models.PROTECT, related_name="shards")
    start = models.PositiveIntegerField()
    file = FileDigest()


class Version(Evidence):
    """A parent plus edits. Number 1 is the dataset as imported."""

    dataset = models.ForeignKey(Dataset, models.PROTECT, related_name="versions")
    number = models.PositiveIntegerField()
    parent = models.ForeignKey("self", models.PROTECT, null=True, related_name="children")
    edits_json = Document()

    class Meta:
        constraints = (models.UniqueConstraint(fields=("dataset", "number"), name="one_version_per_number"),)

    @cached_property
    def edits(self) -> Edits:
        return msgspec.convert(self.edits_json, Edits, str_keys=True)

    @cached_property
    def all_edits(self) -> Edits:
        """How it differs from the dataset as imported."""
        before = self.parent.all_edits if self.parent else Edits()
        return Edits((*before.removed, *self.edits.removed), before.relabelled | self.edits.relabelled)
