"""Whether edits cost accuracy, beyond what chance explains. Nothing here imports torch."""

from collections.abc import Iterator, Sequence
from statistics import NormalDist
from typing import Literal

import numpy as np

from casetrace.arrays import Mask
from casetrace.remedies.results import Accuracy, Answers, Outcome

TOLERATED_FALL = 0.003
_FALSE_ALARMS = 0.01

Scope = Literal["overall", "class", "group", "set-apart"]


def compare(edited: Sequence[Outcome], unedited: Sequence[Outcome], answers: Answers) -> tuple[Accuracy, ...]:
    """Compare the edited trials with the unedited ones: overall, by class, by group, and on the rows set apart.

    Chance has two parts: which rows the validation set happens to hold, and how accuracy wanders between trainings.
    The more scopes there are, the further one of them strays by chance, and the allowance grows to match.
    """
    labels = np.array(answers.validation)
    after, before = (
        np.array([outcome.validation for outcome in outcomes]).reshape(len(outcomes), len(labels)) == labels
        for outcomes in (edited, unedited)
    )
    scopes = [scope for scope in _scopes(answers) if scope[2].any()]
    allowance = NormalDist().inv_cdf(1 - _FALSE_ALARMS / max(len(scopes), 1))
    results = []
    for scope, name, rows in scopes:
        changes = after[:, rows].mean(0) - before[:, rows].mean(0)
        sampling = np.square(changes).mean() / len(changes)
        wander = before[:, rows].mean(1).var(ddof=1) / len(before) if len(before) > 1 else 0
        noise = allowance * float(np.sqrt(sampling + wander))
        harmed = scope != "set-apart" and -changes.mean() > max(TOLERATED_FALL, noise)
        accuracies = float(before[:, rows].mean()), float(after[:, rows].mean())
        results.append(Accuracy(scope, name, len(changes), *accuracies, noise, bool(harmed)))
    return tuple(results)


def _scopes(answers: Answers) -> Iterator[tuple[Scope, str, Mask]]:
    labels, groups = np.array(answers.validation), np.array(answers.groups, object)
    apart = np.isin(np.arange(len(labels)), answers.set_apart)
    yield "overall", "All", ~apart
    for number, name in enumerate(answers.classes):
        yield "class", name, (labels == number) & ~apart
    for name in sorted({group for group in answers.groups if group is not None}):
        yield "group", name, (groups == name) & ~apart
    yield "set-apart", "Like the edited instances", apart
