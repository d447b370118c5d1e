"""Remedies, and the retrainings that their verdicts rest on."""

from functools import cached_property

import msgspec
from django.db import models

from casebase.models.base import Document, Evidence, FileDigest
from casebase.models.decisions import Flag, Note
from casebase.models.projects import NAME_LENGTH
from casebase.models.runs import Run
from casetrace.api.remedies import RemedyEvidence, RemedyOptions
from casetrace.remedies.results import Plan


class Remedy(Evidence):
    """A plan, a retraining and a verdict."""

    changing = ("job", "plan_json", "child", "verdict", "evidence_json", "traits")

    name = models.CharField(max_length=NAME_LENGTH)
    """The child run's."""
    run = models.ForeignKey(Run, models.PROTECT, related_name="remedies")
    flag_ids = Document()
    options_json = Document()
    job = models.ForeignKey("Job", models.PROTECT, null=True, related_name="+")
    plan_json = Document(null=True)
    child = models.OneToOneField(Run, models.PROTECT, null=True, related_name="remedy")
    verdict = models.CharField(max_length=16, blank=True)
    """Empty until it is judged, and where no verdict can be given."""
    evidence_json = Document(null=True)
    traits = models.ForeignKey(Note, models.PROTECT, null=True, related_name="+")
    """What the edited instances have in common, as JSON. It quotes their values."""

    @property
    def flags(self) -> models.QuerySet[Flag]:
        return Flag.objects.filter(id__in=self.flag_ids).order_by("id")

    @cached_property
    def options(self) -> RemedyOptions:
        return msgspec.convert(self.options_json, RemedyOptions)

    @property
    def plan(self) -> Plan | None:
        return msgspec.convert(self.plan_json, Plan, str_keys=True) if self.plan_json else None

    @property
    def evidence(self) -> RemedyEvidence | None:
        return msgspec.convert(self.evidence_json, RemedyEvidence) if self.evidence_json else None

    @property
    def state(self) -> str:
        """planning, planned (awaiting a person), retraining, judged, failed or cancelled."""
        if self.evidence_json is not None:
            return "judged"
        if self.job is None or self.job.state == "done":
            return "planned"
        if self.job.ended:
            return self.job.state
        return "planning" if self.plan_json is None else "retraining"


class Trial(Evidence):
    """A run's recipe trained again with one seed and some edits, or none. Remedies of that run share it."""

    run = models.ForeignKey(Run, models.PROTECT, related_name="trials")
    key = models.CharField(max_length=64)
    """A digest of the seed and the edits."""
    seed = models.PositiveBigIntegerField()
    edits_json = Document()
    weights = FileDigest()
    """The checkpoint that would be deployed."""
