"""Studies of a run: traces, suspect labels, evaluations and tests of an explanation."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated
from uuid import UUID

from msgspec import Meta

from casetrace.causes.results import Cause, Common, Suspect
from casetrace.explanations import WEIGHTINGS, Weighting
from casetrace.measures import Evaluation
from casetrace.remedies.results import ExplanationTest


@dataclass(frozen=True)
class NewTrace:
    flags: tuple[UUID, ...]
    top: int = 100
    run: str | None = None
    """The run to trace. By default, the one that made the decisions."""


@dataclass(frozen=True)
class NewSuspects:
    top: int = 100


@dataclass(frozen=True)
class NewEvaluation:
    upload: UUID | None = None
    """A labelled file. By default, the run's validation set."""
    weightings: Annotated[tuple[Weighting, ...], Meta(min_length=1)] = WEIGHTINGS


@dataclass(frozen=True)
class TracedInstance(Cause):
    sets: tuple[str, ...]
    """The flagged decisions' sets that hold it: longitudinal, strict, negative or neighbours."""


@dataclass(frozen=True)
class Related:
    decision: UUID
    shared: int
    """How many of its nearest neighbours are among the leading instances."""


@dataclass(frozen=True)
class TraceResult:
    instances: tuple[TracedInstance, ...]
    leading: int
    """How many instances at the head `related` and the traits speak of."""
    related_count: int
    related: tuple[Related, ...]
    """Other recorded decisions that rest on the leading instances: the hundred that share most."""


@dataclass(frozen=True)
class Recheck:
    """How a later run decides a flag that was remedied. The analysis "regression" is a list of these."""

    flag: UUID
    expected: str
    prediction: str


@dataclass(frozen=True)
class AnalysisSummary:
    analysis: UUID
    kind: str
    """trace, suspects, evaluation, retest, regression or replay."""
    run: str
    decision: UUID | None
    created: datetime


@dataclass(frozen=True)
class TraceSummary(TraceResult, AnalysisSummary):
    common: Common | None = None
    """What the leading instances have in common. Absent once any of them is erased."""


@dataclass(frozen=True)
class SuspectsSummary(AnalysisSummary):
    instances: tuple[Suspect, ...]


@dataclass(frozen=True)
class EvaluationSummary(Evaluation, AnalysisSummary):
    pass


@dataclass(frozen=True)
class RetestSummary(ExplanationTest, AnalysisSummary):
    pass


@dataclass(frozen=True)
class RegressionSummary(AnalysisSummary):
    flags: tuple[Recheck, ...]
