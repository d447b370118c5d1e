"""What a trace and a search for suspect labels report. Nothing here imports torch."""

from dataclasses import dataclass

from casetrace.errors import Refused


def check_top(top: int) -> None:
    if top < 1:
        raise Refused(f"top must be at least 1, not {top}.")


@dataclass(frozen=True)
class Cause:
    """A training instance. Scores order one trace's instances, and mean nothing across traces."""

    row: int
    label: str
    score: float


@dataclass(frozen=True)
class Trace:
    instances: tuple[Cause, ...]
    """Most responsible first."""
    group: int
    """How many instances at the head of the whole ranking stand apart from their class as one group. 0 if none do."""


@dataclass(frozen=True)
class Trait:
    """A condition on the user's own columns, such as "sex = Female and education >= 13"."""

    description: str
    share: float
    """Of the instances in question."""
    data_share: float
    """Of all training instances."""


@dataclass(frozen=True)
class Common:
    """What some instances have in common."""

    size: int
    labels: dict[str, int]
    traits: tuple[Trait, ...]
    """Strongest first. Empty for images and arrays, and where nothing stands out."""
    common_cause: bool
    """False where they look like ordinary instances of their labels."""
    summary: str
    """A sentence or two for a reviewer."""


@dataclass(frozen=True)
class Suspect:
    row: int
    label: str
    suggested: str
    score: float
    """Higher is more suspect."""
