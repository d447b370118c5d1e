"""From training instances to the recorded decisions that rest on them."""

from collections import Counter, defaultdict
from collections.abc import Collection
from uuid import UUID

import numpy as np
from django.db.models import Q, QuerySet

from casebase import indexes
from casebase.models import Explanation, Run


def with_neighbour(run: Run, row: int) -> QuerySet[Explanation]:
    return Explanation.objects.filter(run=run, cited__contains=f" {row} ")


def with_positive_member(run: Run, row: int) -> QuerySet[Explanation]:
    """Few trajectories are distinct, so ask the index about each, and then find the decisions that have them."""
    explanations = Explanation.objects.filter(run=run)
    index = indexes.trajectories(run)
    if index is None or len(index.trajectories) == 1:
        return explanations.none()
    by_epsilon = defaultdict(list)
    for trajectory, epsilon in explanations.values_list("trajectory", "epsilon").distinct():
        by_epsilon[epsilon].append(trajectory)
    chosen = Q(pk__in=[])
    for epsilon, spelt in by_epsilon.items():
        held = index.holds(np.array([trajectory.split(",") for trajectory in spelt], np.int64), row, epsilon=epsilon)
        chosen |= Q(epsilon=epsilon, trajectory__in=np.array(spelt)[held].tolist())
    return explanations.filter(chosen)


def sharing(run: Run, rows: Collection[int]) -> Counter[UUID]:
    """Count, for each decision that has any, its nearest neighbours among these rows."""
    wanted = set(map(str, rows))
    cited = Explanation.objects.filter(run=run).values_list("decision", "cited").iterator(10_000)
    return Counter({decision: n for decision, spelt in cited if (n := len(wanted.intersection(spelt.split())))})
