"""Feature weights for the distance sqrt(sum(|w| (x - q)²)): three global kinds, and one for each query."""

from collections.abc import Iterable

import torch
from torch import Tensor

from casetrace.errors import Refused
from casetrace.twins.layers import Pass
from casetrace.twins.rules import NoRule, multipliers, pass_through

_PERTURBATION = 0.2
_SAMPLES = 1024
_SAMPLES_PER_FEATURE = 4
_KERNEL_WIDTH = 0.75
_RIDGE = 1.0
MAX_LOCAL_FEATURES = 2048

Decided = tuple[Pass, Tensor]
"""A batch and its predicted classes."""


class DoesNotApply(Refused):
    """A weighting is not defined for this network."""


def sensitivity(batches: Iterable[Decided]) -> Tensor:
    """The mean relative change in the predicted class's probability when a feature is set to 0."""
    changes = []
    for seen, predictions in batches:
        before = _probability(seen.logits, predictions)
        after = _one_at_a_time(seen, predictions, torch.zeros_like(seen.features))
        changes.append((((before - after).abs() / before).sum(0), len(before)))
    return _mean(changes)


def perturbation(batches: Iterable[Decided], ranges: Tensor) -> Tensor:
    """The mean change in that probability when a feature moves up, and down, by a fifth of its range."""
    changes = []
    for seen, predictions in batches:
        before = _probability(seen.logits, predictions)
        for step in (_PERTURBATION * ranges, -_PERTURBATION * ranges):
            after = _one_at_a_time(seen, predictions, seen.features + step)
            changes.append(((before - after).abs().sum(0), len(before)))
    return _mean(changes)


def connection_weights(seen: Pass) -> Tensor:
    """The sum over hidden units of W[f, h] * W[h, out]. Two softmax outputs act as one: their difference."""
    refusal = "connection-weights does not apply: it needs two classes, and one hidden layer after the feature layer."
    if seen.logits.shape[1] != 2 or sum(step.name == "linear" for step in seen.head.steps) != 2:
        raise DoesNotApply(refusal)
    aim = seen.logits.new_tensor([-1, 1]).expand_as(seen.logits)
    try:
        return multipliers(seen.head, pass_through, seen.features, seen.features, aim)[0][0]
    except NoRule as error:
        raise DoesNotApply(refusal) from error


class LocalLinear:
    """LIME: a ridge fit to the predicted class's probability round each query, weighted by proximity.

    Every query gets the same seeded perturbations, so the fit is solved once, as a matrix.
    """

    def __init__(self, spread: Tensor) -> None:
        features = len(spread)
        samples = -(-max(_SAMPLES, _SAMPLES_PER_FEATURE * features) // _SAMPLES) * _SAMPLES
        noise = torch.randn(samples // 2, features, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
        # In mirrored pairs the noise has a weighted mean of 0, so the intercept drops out.
        noise = torch.cat([noise, -noise])
        weighted = noise * (-noise.square().sum(1, keepdim=True) / (2 * _KERNEL_WIDTH**2 * features)).exp()
        solution = torch.linalg.solve(weighted.T @ noise + _RIDGE * torch.eye(features), weighted.T)
        self.solution: Tensor = solution.to(spread) / torch.where(spread > 0, spread, torch.inf)[:, None]
        self.steps = noise.to(spread) * spread

    def coefficients(self, seen: Pass, predictions: Tensor, count: int) -> Tensor:
        """Fit the batch's first `count` rows."""
        fits = []
        for features, prediction in zip(seen.features[:count], predictions, strict=False):
            logits = torch.cat([seen.head(part) for part in (features + self.steps).split(len(seen.features))])
            # The other classes' share has the opposite slope, and is not rounded away when the network is sure.
            others = logits.softmax(1).index_fill(1, prediction, 0).sum(1)
            fits.append(-(self.solution @ others))
        return torch.stack(fits)


def _one_at_a_time(seen: Pass, predictions: Tensor, changed: Tensor) -> Tensor:
    """Return (rows, features): the probability with just that feature taken from `changed`."""
    features, columns = seen.features.clone(), []
    for feature in range(features.shape[1]):
        features[:, feature] = changed[:, feature]
        columns.append(_probability(seen.head(features), predictions))
        features[:, feature] = seen.features[:, feature]
    return torch.cat(columns, dim=1)


def _probability(logits: Tensor, predictions: Tensor) -> Tensor:
    return logits.softmax(1).gather(1, predictions[:, None])


def _mean(sums: list[tuple[Tensor, int]]) -> Tensor:
    return torch.stack([total for total, _ in sums]).sum(0) / sum(count for _, count in sums)
