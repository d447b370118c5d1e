"""Charts as SVG. Positions are percentages, so a chart fills its box while its text keeps its size."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django import template
from django.utils.html import format_html

from auditor.templatetags.components import colour
from auditor.templatetags.wording import figure
from casetrace.data.schema import Schema

register = template.Library()

_X_TICKS = 6
_NAMED_IN_A_MIX = 10


@dataclass(frozen=True)
class Series:
    name: str
    values: Sequence[float]
    colour: str = "accent"
    """c0 to c9, accent, good, warn, bad or faint."""


@dataclass(frozen=True)
class Chart:
    title: str
    """What a screen reader says."""
    labels: Sequence[str]
    series: Sequence[Series]
    shares: bool = False
    """Show values as percentages."""

    def spell(self, value: float) -> str:
        return f"{value * 100:.4g}%" if self.shares else figure(value)


def ticks(low: float, high: float, least: float = 0) -> list[float]:
    """About four round numbers that span the range."""
    rough = max((high - low) / 4 or abs(high) / 10 or 1, least)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    first = math.floor(low / step + 1e-9)
    return [place * step for place in range(first, max(math.ceil(high / step - 1e-9), first + 1) + 1)]


def _frame(chart: Chart, marks: Sequence[float], xs: Sequence[float]) -> dict[str, Any]:
    every = math.ceil(len(xs) / _X_TICKS) or 1
    return {
        "chart": chart,
        "y_ticks": [(_height(mark, marks), chart.spell(mark)) for mark in marks],
        "x_ticks": list(zip(xs, chart.labels, strict=True))[(len(xs) - 1) % every :: every],
    }


def _height(value: float, marks: Sequence[float]) -> float:
    return round(100 * (marks[-1] - value) / (marks[-1] - marks[0]), 2)


@register.inclusion_tag("parts/chart.html")
def line_chart(chart: Chart) -> dict[str, Any]:
    values = [value for series in chart.series for value in series.values] or [0]
    marks, count = ticks(min(values), max(values)), len(chart.labels)
    xs = [round(100 * (place + 0.5) / count, 2) for place in range(count)]
    lines = [
        (
            series,
            [
                (x, _height(value, marks), f"{series.name}, {label}: {chart.spell(value)}")
                for x, label, value in zip(xs, chart.labels, series.values, strict=True)
            ],
        )
        for series in chart.series
    ]
    return _frame(chart, marks, xs) | {"lines": lines}


@register.inclusion_tag("parts/chart.html")
def bar_chart(chart: Chart) -> dict[str, Any]:
    """Series are stacked."""
    stacks = list(zip(*(series.values for series in chart.series), strict=True))
    marks = ticks(0, max(map(sum, stacks), default=0), least=0 if chart.shares else 1)
    slot, bars = 100 / max(len(stacks), 1), []
    for place, stack in enumerate(stacks):
        for level, (series, value) in enumerate(zip(chart.series, stack, strict=True)):
            box = (slot * (place + 0.15), _height(sum(stack[: level + 1]), marks), slot * 0.7, 100 * value / marks[-1])
            title = f"{chart.labels[place]}, {series.name}: {chart.spell(value)}"
            bars += [(series.colour, *(round(side, 2) for side in box), title)] if value else []
    return _frame(chart, marks, [round(slot * (place + 0.5), 2) for place in range(len(stacks))]) | {"bars": bars}


@register.simple_tag
def meter(value: float, most: float = 1, tone: str = "accent") -> str:
    """A small bar, to stand beside its number."""
    width = 100 * min(max(value / most, 0), 1) if most else 0
    return format_html('<svg class="meter {}" aria-hidden="true"><rect width="{}%"/></svg>', tone, f"{width:.1f}")


@register.simple_tag
def swing(value: float, most: float) -> str:
    """A bar to the right of a centre line for a positive value, and to the left for a negative one."""
    width = 50 * min(abs(value) / most, 1) if most else 0
    return format_html(
        '<svg class="swing {}" aria-hidden="true"><rect x="{}%" width="{}%"/><line x1="50%" x2="50%" y2="100%"/></svg>',
        "for" if value >= 0 else "against",
        f"{50 if value >= 0 else 50 - width:.1f}",
        f"{width:.1f}",
    )


@register.inclusion_tag("parts/mix.html")
def mix(schema: Schema, counts: Mapping[str, int], total: int = 0) -> dict[str, Any]:
    """One bar, split by label. `total` is for counts that leave some labels out."""
    total = total or sum(counts.values())
    named = sorted(((n, label) for label, n in counts.items() if n), key=lambda pair: -pair[0])[:_NAMED_IN_A_MIX]
    parts, before = [], 0
    for n, label in named:
        parts.append((label, n, colour(schema, label), round(100 * before / total, 2), round(100 * n / total, 2)))
        before += n
    return {"schema": schema, "parts": parts, "others": total - before}
