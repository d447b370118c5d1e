"""Counting a period's decisions and explanations, a page at a time."""

import random
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate
from typing import Any
from uuid import UUID

import msgspec
from django.db.models import Count, F, Max, Min, QuerySet, TextField, Value
from django.db.models.functions import Cast

from casebase.models import Decision, Project, Review, Run
from casebase.reports import periods
from casebase.reports.content import Band, Decisions, Explanations, Groups, Interval, Outcome, Period, Ratio
from casebase.reports.groups import GroupTally
from casetrace.explanations import ExplainerSet
from casetrace.progress import Progress, silent

LEADING = 5
"""How many labels a chart, or a table of groups, shows apart."""
SAMPLE = 20
_PAGE = 2000


@dataclass(frozen=True)
class _Sets:
    """The part of a stored explanation that is counted. The rest is skipped unread."""

    longitudinal: ExplainerSet | None
    strict: ExplainerSet | None


_read_sets = msgspec.json.Decoder(_Sets).decode


class Tally:
    """Its memory grows with the number of labels, runs and groups, and not with the number of decisions."""

    def __init__(self, project: Project, period: Period, seed: str, progress: Progress = silent) -> None:
        self._project, self._progress, self._random = project, progress, random.Random(seed)
        self._unit, self._starts, starts_before = periods.intervals(period)
        self.by_run: Counter[UUID] = Counter()
        self.sample: list[UUID] = []
        """Explained decisions, drawn evenly by `seed`."""
        self._explained = 0
        self._times: Counter[tuple[int, str | None]] = Counter()
        self._reviews: Counter[str] = Counter()
        self._differed: Counter[tuple[UUID, bool]] = Counter()
        self._right: Counter[tuple[str, bool]] = Counter()
        self._faithful: Counter[tuple[str, bool]] = Counter()
        self._sizes: Counter[int] = Counter()
        self._broad = 0
        self._groups = GroupTally(project.group_column) if project.group_column else None
        self._count(self._between(period.start, period.end))
        self._times_before: list[int] = [0] * len(starts_before)
        self._labels_before: Counter[str | None] = Counter()
        earlier = self._between(period.before, period.start)
        for _, created, prediction in self._rows(earlier, "Counting the period before"):
            self._times_before[bisect_right(starts_before, created) - 1] += 1
            self._labels_before[prediction] += 1

    def _between(self, start: datetime, end: datetime) -> QuerySet[Decision]:
        return Decision.objects.filter(project=self._project, created__gte=start, created__lt=end)

    def _rows(self, decisions: QuerySet[Decision], step: str, *fields: Any) -> Iterator[tuple[Any, ...]]:
        """Page by id, so that no cursor stays open to hold up the write-ahead log or an erasure."""
        text = Cast("id", TextField())
        span = decisions.aggregate(count=Count("*"), first=Min(text), last=Max(text))
        if not span["count"]:
            return
        rows = decisions.filter(id__lte=span["last"]).order_by("id")
        rows = rows.values_list(text, "created", "explanation__prediction", *fields)
        page: list[Any] = list(rows.filter(id__gte=span["first"])[:_PAGE])
        done = 0
        while page:
            yield from page
            self._progress(step, done := done + len(page), span["count"])
            page = list(rows.filter(id__gt=page[-1][0])[:_PAGE])

    def _count(self, decisions: QuerySet[Decision]) -> None:
        runs = Run.objects.filter(project=self._project).select_related("version__dataset")
        tables = {run.id for run in runs.iterator() if run.dataset.schema.kind == "table"}
        values = F("input__values") if self._groups and tables else Value("")
        result = Cast("explanation__result_json", TextField())
        rows = self._rows(
            decisions, "Counting decisions", "run", "review", "production_label", "outcome", result, values
        )
        for decision, created, prediction, run, review, production, outcome, stored, record in rows:
            self.by_run[run] += 1
            self._reviews[review] += 1
            self._times[bisect_right(self._starts, created) - 1, prediction] += 1
            if prediction is None:
                continue
            self._draw(decision)
            self._count_sets(_read_sets(stored), outcome)
            if production is not None:
                self._differed[run, production != prediction] += 1
            if outcome is not None:
                self._right[prediction, outcome == prediction] += 1
            if self._groups:
                row = bytes(record) if record and run in tables else None
                self._groups.add(row, prediction, outcome, review == Review.FLAGGED)

    def _draw(self, decision: str) -> None:
        """Reservoir sampling."""
        self._explained += 1
        if len(self.sample) < SAMPLE:
            self.sample.append(UUID(decision))
        elif (place := int(self._random.random() * self._explained)) < SAMPLE:
            self.sample[place] = UUID(decision)

    def _count_sets(self, sets: _Sets, outcome: str | None) -> None:
        if sets.longitudinal and sets.strict:
            self._sizes[sets.longitudinal.size] += 1
            self._broad += sets.longitudinal.broad
            if outcome is not None:
                self._faithful["longitudinal", sets.longitudinal.label == outcome] += 1
                self._faithful["strict", sets.strict.label == outcome] += 1

    def differed(self, run: UUID) -> Ratio:
        return _ratio(self._differed, [run])

    def _outcomes(self) -> list[Outcome]:
        counts: Counter[str | None] = Counter()
        for (_, label), count in self._times.items():
            counts[label] += count
        labels = [label for label in counts | self._labels_before if label is not None]
        found = [Outcome(one, counts[one], self._labels_before[one], _ratio(self._right, [one])) for one in labels]
        return sorted(found, key=lambda outcome: (-outcome.count, -outcome.before, outcome.label))

    def _leading(self) -> list[str]:
        return [outcome.label for outcome in self._outcomes()[:LEADING] if outcome.count]

    def decisions(self) -> Decisions:
        leading, totals = self._leading(), [0] * len(self._starts)
        for (place, _), count in self._times.items():
            totals[place] += count
        timeline = tuple(
            Interval(
                start,
                totals[place],
                {label: self._times[place, label] for label in leading},
                self._times_before[place] if place < len(self._times_before) else None,
            )
            for place, start in enumerate(self._starts)
        )
        return Decisions(
            count=sum(totals),
            before=sum(self._times_before),
            confirmed=self._reviews[Review.CONFIRMED],
            flagged=self._reviews[Review.FLAGGED],
            differed=_ratio(self._differed, list(self.by_run)),
            outcomes=tuple(self._outcomes()),
            unit=self._unit,
            timeline=timeline,
        )

    def groups(self, names: dict[str, str]) -> Groups | None:
        return self._groups.groups(self._leading(), names) if self._groups else None

    def explanations(self) -> Explanations:
        with_sets, sizes = self._sizes.total(), sorted(self._sizes)
        below = accumulate(self._sizes[size] for size in sizes)
        by_digits: Counter[int] = Counter()
        for size in sizes:
            by_digits[len(str(size))] += self._sizes[size]
        return Explanations(
            explained=Ratio(self._explained, self.by_run.total()),
            specific=Ratio(with_sets - self._broad, with_sets),
            median_size=next((size for size, count in zip(sizes, below, strict=True) if 2 * count >= with_sets), None),
            sizes=tuple(Band(10**n, 10 ** (n + 1) - 1, by_digits[n + 1]) for n in range(max(by_digits, default=0))),
            accuracy=_ratio(self._right, list({label for label, _ in self._right})),
            fidelity=_ratio(self._faithful, ["longitudinal"]),
            strict_fidelity=_ratio(self._faithful, ["strict"]),
        )


def _ratio(counts: Counter[tuple[Any, bool]], keys: Sequence[object]) -> Ratio:
    yes = sum(counts[key, True] for key in keys)
    return Ratio(yes, yes + sum(counts[key, False] for key in keys))
