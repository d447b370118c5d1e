"""Runs, their checkpoints and indexes, and what has been found out about them."""

from functools import cached_property

import msgspec
from django.db import models

from casebase.models.base import Document, Evidence, FileDigest
from casebase.models.datasets import Dataset, Version
from casebase.models.projects import NAME_LENGTH, Project
from casetrace.data.encoding import Encoding
from casetrace.recipes import Architecture, DecisionRule, Recipe


class Factory(Evidence):
    """An architecture of the user's own. Only the operator registers one, since workers import it."""

    changing = ("path",)

    name = models.CharField(max_length=NAME_LENGTH)
    path = models.TextField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=("project", "name"), name="one_factory_per_name"),)


class Run(Evidence):
    changing = ("encoding_json",)

    name = models.CharField(max_length=NAME_LENGTH)
    version = models.ForeignKey(Version, models.PROTECT, related_name="runs")
    parent = models.ForeignKey("self", models.PROTECT, null=True, related_name="children")
    architecture_json = Document()
    factory = models.ForeignKey(Factory, models.PROTECT, null=True, related_name="+")
    recipe_json = Document(null=True)
    """None for an imported run that Casetrace cannot retrain."""
    rule_json = Document()
    encoding_json = Document()
    """An erasure blanks a category that no other instance has."""
    libraries = Document()
    validation = models.ForeignKey(Dataset, models.PROTECT, null=True, related_name="+")
    held_out = FileDigest(null=True)
    """The rows that stand in for a validation set."""
    accuracy = models.FloatField(null=True)

    class Meta:
        constraints = (models.UniqueConstraint(fields=("project", "name"), name="one_run_per_name"),)

    @property
    def dataset(self) -> Dataset:
        return self.version.dataset

    @cached_property
    def architecture(self) -> Architecture:
        return msgspec.convert(self.architecture_json, Architecture)

    @cached_property
    def recipe(self) -> Recipe | None:
        return msgspec.convert(self.recipe_json, Recipe) if self.recipe_json else None

    @cached_property
    def rule(self) -> DecisionRule:
        return msgspec.convert(self.rule_json, DecisionRule)

    @cached_property
    def encoding(self) -> Encoding:
        return msgspec.convert(self.encoding_json, Encoding)


class Checkpoint(Evidence):
    run = models.ForeignKey(Run, models.PROTECT, related_name="checkpoints")
    epoch = models.PositiveIntegerField()
    weights = FileDigest()
    metrics = Document(default=dict)

    class Meta:
        ordering = ("epoch",)


class Index(models.Model):
    """Arrays derived from a run. Not evidence: deleting one only means that it is built again."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="+")
    run = models.ForeignKey(Run, models.PROTECT, related_name="indexes")
    name = models.TextField()
    file = FileDigest()

    class Meta:
        constraints = (models.UniqueConstraint(fields=("run", "name"), name="one_index_per_name"),)


class Analysis(Evidence):
    """The result of a job that studies a run: trace, evaluation, suspects, retest, regression or replay."""

    run = models.ForeignKey(Run, models.PROTECT, related_name="analyses")
    kind = models.CharField(max_length=16)
    decision = models.ForeignKey("Decision", models.PROTECT, null=True, related_name="analyses")
    parameters = Document()
    result = Document()
    traits = models.ForeignKey("Note", models.PROTECT, null=True, related_name="+")
    """For a trace, what its instances have in common, as JSON. It quotes their values."""


class Promotion(Evidence):
    """A change of the live run."""

    run = models.ForeignKey(Run, models.PROTECT, related_name="promotions")
    previous = models.ForeignKey(Run, models.PROTECT, null=True, related_name="+")
    rollback = models.BooleanField(default=False)
    self_approved = models.BooleanField()
