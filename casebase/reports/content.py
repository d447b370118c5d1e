"""What a report holds. It is evidence and is mailed out, so it has counts, ids and rows, and nobody's values."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal
from uuid import UUID

from casetrace.evidence.replays import ReplayResult

LISTED = 50
"""The most items in a list whose length nothing else bounds. A count beside it gives the total."""


@dataclass(frozen=True)
class Period:
    """From `start` up to, and not including, `end`. It is compared with the time from `before` to `start`."""

    before: datetime
    start: datetime
    end: datetime
    time_zone: str


@dataclass(frozen=True)
class Ratio:
    count: int
    of: int

    @property
    def share(self) -> float:
        return self.count / self.of if self.of else 0.0


@dataclass(frozen=True)
class Outcome:
    """One label that the model gave."""

    label: str
    count: int
    before: int
    right: Ratio
    """Among its decisions whose true outcome is known."""


@dataclass(frozen=True)
class Interval:
    start: datetime
    count: int
    labels: dict[str, int]
    """For the period's leading labels."""
    before: int | None
    """The count in the same interval of the period before, if that was long enough to have one."""


@dataclass(frozen=True)
class Decisions:
    count: int
    before: int
    confirmed: int
    flagged: int
    differed: Ratio
    """From production's own label, where that was given."""
    outcomes: tuple[Outcome, ...]
    """Most frequent first."""
    unit: str
    timeline: tuple[Interval, ...]


@dataclass(frozen=True)
class Group:
    name: str | None
    """None where the value is missing or erased, or for the pool."""
    count: int
    labels: dict[str, int]
    """For the period's leading labels."""
    flagged: int
    right: Ratio | None
    """None where too few outcomes are known."""


@dataclass(frozen=True)
class Groups:
    column: str
    named: tuple[Group, ...]
    pooled: Group | None
    """Those that are too small, or too many, to show apart."""


@dataclass(frozen=True)
class Band:
    """The explanations whose positive set has from `least` to `most` members."""

    least: int
    most: int
    count: int


@dataclass(frozen=True)
class Explanations:
    explained: Ratio
    specific: Ratio
    """Positive sets that hold at most half of their class, among explanations that have sets."""
    median_size: int | None
    sizes: tuple[Band, ...]
    accuracy: Ratio
    fidelity: Ratio
    strict_fidelity: Ratio


@dataclass(frozen=True)
class RunUse:
    """A run that was live, or made decisions, in the period."""

    run: str
    dataset: str
    version: int
    instances: int
    removed: int
    relabelled: int
    erased: int
    """Instances that it learnt from, and that were erased on request before the period's end."""
    accuracy: float | None
    weights: str
    """The digest of its deployed checkpoint."""
    data: str
    """The digest that commits to every instance of its dataset."""
    decisions: int
    differed: Ratio


@dataclass(frozen=True)
class LiveSpan:
    run: str
    start: datetime
    end: datetime


@dataclass(frozen=True)
class Change:
    at: datetime
    what: str
    by: str


@dataclass(frozen=True)
class Runs:
    used: tuple[RunUse, ...]
    live: tuple[LiveSpan, ...]
    changes: tuple[Change, ...]
    """The latest, oldest first."""
    change_count: int
    self_approved: int
    forced: int
    erasures: int


@dataclass(frozen=True)
class Waits:
    """In seconds from the raising of a flag."""

    count: int
    median: float
    longest: float


@dataclass(frozen=True)
class OpenFlag:
    flag: UUID
    raised: datetime
    state: str
    assignee: str


@dataclass(frozen=True)
class Flags:
    """As they stood at the period's end."""

    raised: int
    raised_before: int
    upheld: int
    dismissed: int
    remedied: int
    to_review: Waits | None
    to_close: Waits | None
    awaiting_review: int
    awaiting_remedy: int
    oldest: tuple[OpenFlag, ...]


@dataclass(frozen=True)
class Approval:
    by: str
    at: datetime
    self_approved: bool
    forced: bool
    rolled_back: bool


@dataclass(frozen=True)
class RemedyLine:
    remedy: UUID
    name: str
    run: str
    proposed_by: str
    flags: int
    removed: int
    relabelled: int
    verdict: str | None
    """None if it had not been judged by the period's end, and empty if no verdict could be given."""
    accuracy_before: float | None
    accuracy_after: float | None
    approval: Approval | None


@dataclass(frozen=True)
class Remedies:
    """Those that were proposed, worked on, judged, promoted or rolled back in the period."""

    count: int
    verdicts: dict[str, int]
    approved: int
    latest: tuple[RemedyLine, ...]


@dataclass(frozen=True)
class Cause:
    dataset: str
    row: int
    traced: int
    """The flags whose latest trace has it among the leading instances."""
    nearest: int
    """The flags whose decision has it among the nearest neighbours."""
    edit: str | None
    """Whether it was "removed" or "relabelled" in the data of the run that was live at the end."""


@dataclass(frozen=True)
class Causes:
    flags: int
    traced: int
    instances: tuple[Cause, ...]


@dataclass(frozen=True)
class Replayed:
    decision: UUID
    result: ReplayResult | Literal["failed"]
    """It fails where its run cannot be loaded at all."""


@dataclass(frozen=True)
class LedgerCheck:
    """When the report was made. Projects share one ledger."""

    entries: int
    """This project's, in the period."""
    size: int
    checkpoint: str | None
    public_key: str | None
    new_keys: int
    """How often the key was changed since the period began."""
    faults: tuple[str, ...]


@dataclass(frozen=True)
class Findings:
    decisions: Decisions
    groups: Groups | None
    explanations: Explanations
    runs: Runs
    flags: Flags
    remedies: Remedies
    causes: Causes
    replays: tuple[Replayed, ...]
    ledger: LedgerCheck
    label_names: dict[str, str]
    """Display names for the labels that have one."""


@dataclass(frozen=True)
class Summary:
    points: tuple[str, ...]
    attention: tuple[str, ...]
    scope: str


@dataclass(frozen=True)
class Content:
    id: UUID
    project: str
    schedule: str | None
    period: Period
    made: datetime
    summary: Summary
    findings: Findings
