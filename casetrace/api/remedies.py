"""Remedies and their plans."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal
from uuid import UUID

from casetrace.causes.results import Common
from casetrace.errors import Refused
from casetrace.recipes import Edits
from casetrace.remedies.results import Action, Verdict

Source = Literal["trace", "longitudinal", "strict", "negative", "neighbours", "suspects"]


@dataclass(frozen=True)
class RemedyOptions:
    budget: int | None = None
    """The most instances to edit. None leaves it to the search."""
    action: Action = "remove"
    source: Source = "trace"
    """The ranking that the plan is taken from."""

    def __post_init__(self) -> None:
        if self.budget is not None and self.budget < 1:
            raise Refused(f"The budget must be at least 1 instance, not {self.budget}.")


@dataclass(frozen=True)
class Shift:
    """A recorded decision under the parent and under the child."""

    decision: UUID
    before: str
    after: str


@dataclass(frozen=True)
class RemedyEvidence:
    verdict: Verdict
    flags: tuple[Shift, ...]
    """In the order of the remedy's flags, as `verdict.flags` is."""
    regression: tuple[UUID, ...]
    """The earlier flags behind `verdict.regression`."""
    decisions: int
    """How many of the parent's recorded decisions were tried on the child."""
    changed: int
    changes: tuple[Shift, ...]
    """The first hundred."""


@dataclass(frozen=True, kw_only=True)
class NewRemedy(RemedyOptions):
    flags: tuple[UUID, ...]
    name: str
    """The child run's."""
    run: str | None = None
    """The run to remedy. By default, the one that made the decisions."""
    edits: Edits | None = None
    """Your own selection, in place of a search."""
    hold: bool = False
    """Stop at the plan, so that it can be edited and started."""


@dataclass(frozen=True)
class BeforeAndAfter:
    before: float | None
    after: float | None


@dataclass(frozen=True)
class RemedySummary:
    remedy: UUID
    run: str
    """The child's name."""
    parent: str
    flags: list[str]
    state: str
    """planning, planned (awaiting a person), retraining, judged, failed or cancelled."""
    job: UUID | None
    options: RemedyOptions
    verdict: str | None
    """fixed, unstable, not-fixed or harmful."""
    removed: tuple[int, ...]
    relabelled: tuple[int, ...]
    labels: dict[int, str]
    """The new label of each relabelled row."""
    plan: str | None
    """How these instances were chosen."""
    accuracy: BeforeAndAfter
    """Of the parent and of the child, on the validation set."""
    evidence: RemedyEvidence | None
    common: Common | None
    """What the edited instances have in common."""
    created: datetime
