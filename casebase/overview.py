"""How a project stands."""

from datetime import date, datetime, time, timedelta
from itertools import pairwise

from django.db.models import Count, QuerySet, Value
from django.utils import timezone

from casebase.models import Project, Remedy, Review

DAYS = 30


def count_by_day(project: Project) -> dict[date, dict[str, int]]:
    """Count the last days' decisions by their review, oldest day first.

    Each day is a range of an index. Grouping by date would have SQLite call Python for every decision.
    """
    days = [timezone.localdate() + timedelta(days=shift) for shift in range(1 - DAYS, 2)]
    edges = [timezone.make_aware(datetime.combine(day, time())) for day in days]
    by_review = project.decision_set.filter(review__in=Review.values).values_list("review").annotate(Count("review"))
    first, *others = (
        by_review.filter(created__gte=start, created__lt=end).annotate(day=Value(place))
        for place, (start, end) in enumerate(pairwise(edges))
    )
    counts = {day: dict.fromkeys(Review.values, 0) for day in days[:-1]}
    for review, count, place in first.union(*others, all=True):
        counts[days[place]][review] = count
    return counts


def awaiting_approval(remedies: QuerySet[Remedy]) -> QuerySet[Remedy]:
    return remedies.filter(verdict="fixed", child__promotions=None).order_by("id")
