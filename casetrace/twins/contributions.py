"""COLE: each feature's contribution to the logit of the instance's own predicted class."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from casetrace.explanations import Weighting
from casetrace.networks.devices import exact_arithmetic
from casetrace.twins.layers import Pass
from casetrace.twins.rules import NoRule, Rule, multipliers, relevance, rescale

STAND_INS: dict[Weighting, Weighting] = {"c-lrp": "c-deeplift", "c-deeplift": "c-ig", "c-ig": "none"}
"""What to try next when a method's contributions do not add up."""
TOLERANCE = 1e-3
_SEGMENTS = (16, 64, 256, 1024)


class DoesNotAddUp(Exception):
    """The argument says why, as a sentence."""


@dataclass(frozen=True)
class Contributions:
    values: Tensor
    """(rows, features)"""
    logits: Tensor
    baselines: Tensor
    """The same logit at the reference."""

    @property
    def errors(self) -> Tensor:
        """By how much each row misses its sum: relative to the sum, or to its terms where these mostly cancel."""
        change = self.logits - self.baselines
        size = torch.maximum(change.abs(), self.values.abs().sum(1) / 100).clamp(min=1)
        return ((self.values.sum(1) - change).abs() / size).nan_to_num(torch.inf)


def has_one_logit(logits: Tensor) -> Tensor:
    """A sigmoid's logits are (0, z), and z explains both of its decisions."""
    return (logits[:, 0] == 0) & (logits.shape[1] == 2)


def contribute(method: Weighting, seen: Pass, reference: Tensor, predictions: Tensor) -> Contributions:
    """Return contributions that add up, or raise DoesNotAddUp."""
    targets = torch.where(has_one_logit(seen.logits), 1, predictions)
    aim = functional.one_hot(targets, seen.logits.shape[1]).to(seen.logits)
    reference = reference.expand_as(seen.features)
    if method == "c-ig":
        found = _integrated_gradients(seen, reference, aim)
    elif method == "c-deeplift":
        found = _along_path(seen, rescale, reference, aim, 1)
    else:
        try:
            found = _along_path(seen, relevance, torch.zeros_like(reference), aim, 1)
        except NoRule as error:
            raise DoesNotAddUp(f'c-lrp has no rule for the operation "{error}".') from error
    if (worst := float(found.errors.max())) > TOLERANCE:
        miss = f"missed their sum by {worst:.1%}" if worst < 100 else "did not add up"
        raise DoesNotAddUp(f"The contributions of {method} {miss}.")
    return found


def _integrated_gradients(seen: Pass, reference: Tensor, aim: Tensor) -> Contributions:
    """Each row takes the coarsest path on which it adds up, whatever the rows beside it need."""
    found = _along_path(seen, rescale, reference, aim, _SEGMENTS[0])
    for segments in _SEGMENTS[1:]:
        if not (missing := found.errors > TOLERANCE).any():
            break
        finer = _along_path(seen, rescale, reference, aim, segments)
        found = Contributions(torch.where(missing[:, None], finer.values, found.values), found.logits, found.baselines)
    return found


def _along_path(seen: Pass, rule: Rule, reference: Tensor, aim: Tensor, segments: int) -> Contributions:
    """Apply a rule between evenly spaced points on the line from the reference.

    The rescale rule gives a segment's mean slope, so many segments integrate the gradient and still add up exactly.
    """
    total, baselines, before = torch.zeros_like(reference), [], reference
    with exact_arithmetic():
        for segment in range(1, segments + 1):
            point = torch.lerp(reference, seen.features, segment / segments)
            slopes, baseline = multipliers(seen.head, rule, point, before, aim)
            total += slopes
            baselines.append(baseline)
            before = point
    return Contributions(total / segments * (seen.features - reference), (seen.logits * aim).sum(1), baselines[0])
