"""What an explanation says. It stays small whatever the size of its sets, whose members are derived on demand."""

from dataclasses import dataclass
from typing import Literal, get_args

from casetrace.errors import Refused

Weighting = Literal[
    "none", "sensitivity", "perturbation", "connection-weights", "local-linear", "c-lrp", "c-ig", "c-deeplift"
]
WEIGHTINGS: tuple[Weighting, ...] = get_args(Weighting)
MAX_TOP = 1000


@dataclass(frozen=True)
class ExplainOptions:
    top: int = 10
    weighting: Weighting = "c-deeplift"
    layer: str | None = None
    """The twin's feature layer, by module name. None chooses the papers' layer."""
    epsilon: float = 0.0

    def __post_init__(self) -> None:
        if not 1 <= self.top <= MAX_TOP:
            raise Refused(f"top must be between 1 and {MAX_TOP}, not {self.top}.")
        if not 0 <= self.epsilon <= 1:
            raise Refused(f"epsilon must be between 0 and 1, not {self.epsilon}.")
        if self.weighting not in WEIGHTINGS:
            raise Refused(f'There is no weighting "{self.weighting}". Choose from {", ".join(WEIGHTINGS)}.')


@dataclass(frozen=True)
class Case:
    """A training instance, and its twin distance from the query."""

    row: int
    label: str
    distance: float


@dataclass(frozen=True)
class ExplainerSet:
    distance: float
    size: int
    labels: dict[str, int]
    digest: str
    """Commits to the exact members."""
    top: tuple[Case, ...] = ()
    """The members nearest by twin distance. Empty for the negative set."""


@dataclass(frozen=True)
class TwinCases:
    weighting: Weighting
    """The one that was used, which `note` accounts for if another was asked for."""
    neighbours: tuple[Case, ...]
    unlike: Case | None
    note: str | None = None


@dataclass(frozen=True)
class Explanation:
    """The three sets are None for a run with one checkpoint, and `note` says why."""

    prediction: str
    confidence: float
    """The predicted class's probability, averaged over the later half of the checkpoints."""
    trajectory: tuple[str, ...]
    longitudinal: ExplainerSet | None
    strict: ExplainerSet | None
    negative: ExplainerSet | None
    twin: TwinCases
    note: str | None = None
