"""What an explanation says. It stays small whatever the size of its sets, whose members are derived on demand."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, get_args

from casetrace.errors import Refused

Weighting = Literal[
    "none", "sensitivity", "perturbation", "connection-weights", "local-linear", "c-lrp", "c-ig", "c-deeplift"
]
WEIGHTINGS: tuple[Weighting, ...] = get_args(Weighting)
MAX_TOP = 1000
_BROAD_SHARE = 0.5


@dataclass(frozen=True)
class ExplainOptions:
    top: int = 10
    weighting: Weighting = "c-deeplift"
    layer: str | None = None
    """The twin's feature layer: a module's name for its output, "NAME:input" for its input, or "input" for the
    network's. None chooses the papers' layer."""
    epsilon: float = 0.0

    def __post_init__(self) -> None:
        if not 1 <= self.top <= MAX_TOP:
            raise Refused(f"top must be between 1 and {MAX_TOP}, not {self.top}.")
        if not 0 <= self.epsilon <= 1:
            raise Refused(f"epsilon must be between 0 and 1, not {self.epsilon}.")
        if self.weighting not in WEIGHTINGS:
            raise Refused(f'There is no weighting "{self.weighting}". Choose from {", ".join(WEIGHTINGS)}.')


@dataclass(frozen=True, slots=True)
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
    """Members by label, most common first. A set with more than 30 labels lists its 10 most common."""
    digest: str
    """Commits to the exact members."""
    top: tuple[Case, ...] = ()
    """The members nearest by twin distance. Empty for the negative set."""
    share: float = 0.0
    """How much of its most common label's class the set holds."""

    @property
    def label(self) -> str | None:
        """The most common label, or None on a tie."""
        most = max(self.labels.values())
        leaders = [label for label, count in self.labels.items() if count == most]
        return leaders[0] if len(leaders) == 1 else None

    @property
    def broad(self) -> bool:
        """A set that is most of a class says little, and the twin should lead."""
        return self.share > _BROAD_SHARE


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

    @property
    def distinct(self) -> int:
        """How many different labels the checkpoints gave."""
        return len(set(self.trajectory))

    @property
    def changes(self) -> int:
        """How often the label changed from one checkpoint to the next."""
        return sum(before != after for before, after in pairwise(self.trajectory))


@dataclass(frozen=True)
class Closeup:
    """What the network made of one instance."""

    row: int | None
    """None for the query."""
    prediction: str
    contributions: dict[str, float] | None = None
    """For a table: by the user's columns, to the logit of `prediction`. They sum to `logit` minus `baseline`."""
    logit: float | None = None
    baseline: float | None = None
    map: tuple[tuple[float, ...], ...] | None = None
    """For an image: where the query's leading feature is active, from 0 to 1, as rows of a small grid."""


@dataclass(frozen=True)
class Detail:
    """What can be shown beyond the stored explanation."""

    twin: TwinCases
    vector: tuple[float, ...]
    """The query as the twin sees it, for `TwinIndex.rank`."""
    weights: tuple[float, ...] | None
    """The query's own feature weights, for `TwinIndex.rank`. Only local-linear has them."""
    query: Closeup
    neighbours: tuple[Closeup, ...]
    unlike: Closeup | None
    method: Weighting | None
    """Where the contributions, or the choice of the leading feature, came from."""
    note: str | None = None
    """Why there are no contributions or maps, or why they came from another method."""
