"""What an evaluation of a run's explanations finds."""

from dataclasses import dataclass

from casetrace.explanations import Weighting


@dataclass(frozen=True)
class Fidelity:
    """The share of test rows whose positive set's most common label is the true one, under d_L and d_SL."""

    longitudinal: float
    strict: float


@dataclass(frozen=True)
class Noise:
    """How explanations hold up when noise is added to the queries. Each figure is a mean over queries."""

    level: float
    """The noise's standard deviation, as a share of each feature's own."""
    same_prediction: float
    same_label: float
    """Whether the positive set keeps its most common label."""
    positive_set: float
    """The Jaccard index of the positive sets before and after."""
    neighbours: float
    """The share of the twin's neighbours that stay."""


@dataclass(frozen=True)
class Outliers:
    """The share of training instances that the deployed checkpoint gets wrong, which is how Kenny and Keane define
    an outlier: in the whole training set, and on average in what explains a query."""

    training: float
    longitudinal: float
    strict: float
    top: float
    """Among the positive set's top ranked members."""


@dataclass(frozen=True)
class Overlap:
    """The mean Jaccard index over pairs of queries that got the same prediction. Near 1, everyone gets one answer."""

    longitudinal: float
    strict: float
    top: float


@dataclass(frozen=True)
class Evaluation:
    """The parts that need explainer sets are None or empty for a run with one checkpoint."""

    instances: int
    accuracy: float
    fidelity: Fidelity | None
    agreement: dict[Weighting, float]
    """The papers' kind: the twin first drops the training instances that the network gets wrong."""
    agreement_all_cases: dict[Weighting, float]
    notes: dict[Weighting, str]
    """Why a weighting does not apply, or why another stood in for it. Such a one has no agreement."""
    noise: tuple[Noise, ...]
    outliers: Outliers | None
    overlap: Overlap | None
    """None if no two queries got the same prediction."""
