"""Runs, and promotions."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal
from uuid import UUID

from casetrace.recipes import Architecture, DecisionRule, Recipe


@dataclass(frozen=True)
class NewRun:
    dataset: str
    name: str
    version: int = 1
    validation: UUID | None = None
    """An upload. Without one, the dataset's own validation set is used, or a tenth is held out."""
    architecture: Architecture = field(default_factory=Architecture)
    recipe: Recipe = field(default_factory=Recipe)
    rule: DecisionRule = field(default_factory=DecisionRule)


@dataclass(frozen=True)
class RunSummary:
    run: str
    dataset: str | None
    version: int
    parent: str | None
    live: bool
    checkpoints: int
    accuracy: float | None
    """On the validation set."""
    architecture: Architecture
    recipe: Recipe | None
    """Null for an imported run that Casetrace cannot train."""
    rule: DecisionRule
    notes: list[str]
    """What was matched or skipped in its validation file."""
    created: datetime


@dataclass(frozen=True)
class RunDetail(RunSummary):
    lineage: list[str]
    """Its ancestors, nearest first."""
    objections: list[str]
    """What speaks against promoting it."""
    erased_rows: list[int]
    """The instances that it was trained on, and that have been erased since."""


@dataclass(frozen=True)
class CheckpointSummary:
    epoch: int
    weights: str
    """The file's SHA-256."""
    metrics: dict[str, float]


@dataclass(frozen=True)
class MapPoint:
    """How a run learnt one training instance."""

    row: int
    label: str
    confidence: float
    """The mean over checkpoints of its own label's probability."""
    variability: float
    """The standard deviation of the same."""


@dataclass(frozen=True)
class Citing:
    within: Literal["neighbours", "positive-set"] = "neighbours"


@dataclass(frozen=True)
class NewPromotion:
    run: str
    force: bool = False
    """Promote it in spite of its objections. The ledger says so."""


@dataclass(frozen=True)
class PromotionSummary:
    run: str
    previous: str | None
    rollback: bool
    self_approved: bool
    approved_by: str | None
    created: datetime
