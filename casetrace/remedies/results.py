"""The plain data of a remedy: its plan, its trials and its verdict. Nothing here imports torch."""

from dataclasses import dataclass
from typing import Literal

from casetrace.recipes import Edits

Action = Literal["remove", "relabel"]
TrialKind = Literal["edited", "unedited", "control"]
VerdictName = Literal["harmful", "not-fixed", "unstable", "fixed"]

MAX_RETRAININGS = 6
"""The most that a search for a plan may use."""


@dataclass(frozen=True)
class Attempt:
    """One retraining of the search: how many instances it edited, and how many flags came out right."""

    edits: int
    fixed: int


@dataclass(frozen=True)
class Plan:
    edits: Edits
    budget: int
    attempts: tuple[Attempt, ...]
    summary: str
    """How the search chose these edits, for a reviewer."""


@dataclass(frozen=True)
class Trial:
    """One retraining that a verdict needs."""

    seed: int
    kind: TrialKind
    edits: Edits


@dataclass(frozen=True)
class Outcome:
    """What one trial's deployed network decides, as class numbers."""

    seed: int
    kind: TrialKind
    flags: tuple[int, ...]
    regression: tuple[int, ...]
    validation: tuple[int, ...]


@dataclass(frozen=True)
class Answers:
    """What outcomes are judged against. The first three are class numbers, laid out as in an Outcome."""

    flags: tuple[int, ...]
    regression: tuple[int, ...]
    validation: tuple[int, ...]
    classes: tuple[str, ...]
    set_apart: tuple[int, ...] = ()
    """Positions of the validation rows that resemble the edited instances, and so may share their fault."""
    groups: tuple[str | None, ...] = ()
    """A group's name, or None, for each validation row. Empty if no groups are named."""


@dataclass(frozen=True)
class SeedDecisions:
    """The labels that one seed's trials gave one input. None where a trial is missing."""

    seed: int
    edited: str | None
    unedited: str | None
    control: str | None


@dataclass(frozen=True)
class FlagEvidence:
    expected: str
    seeds: tuple[SeedDecisions, ...]
    """The parent's seed first."""
    status: Literal["not-fixed", "unstable", "fixed", "kept", "undone"]
    """The last two are for earlier fixes."""


@dataclass(frozen=True)
class Accuracy:
    """Validation accuracy as a share, averaged over the seeds, without and with the edits."""

    scope: Literal["overall", "class", "group", "set-apart"]
    name: str
    rows: int
    before: float
    after: float
    noise: float
    """The largest fall that chance explains."""
    harmed: bool
    """Never true for the rows set apart, which are shown and not judged."""


@dataclass(frozen=True)
class Verdict:
    verdict: VerdictName | None
    """None if the recipe did not reproduce the parent."""
    reasons: tuple[str, ...]
    """Plain sentences for a reviewer."""
    flags: tuple[FlagEvidence, ...] = ()
    regression: tuple[FlagEvidence, ...] = ()
    accuracy: tuple[Accuracy, ...] = ()
    missing: tuple[str, ...] = ()
    """The trials that were not run, such as "control on seed 1"."""


@dataclass(frozen=True)
class Remedy:
    plan: Plan
    verdict: Verdict


@dataclass(frozen=True)
class Retest:
    """A retraining on part of the data. With no instances there is no prediction."""

    instances: int
    prediction: str | None
    holds: bool


@dataclass(frozen=True)
class ExplanationTest:
    prediction: str
    alone: Retest
    """Trained on the explainer set alone, positive and negative."""
    without_positive: Retest
    """Trained on the explainer set without its positive part."""
    summary: str
