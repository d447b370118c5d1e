"""The chart of decisions over time: stacked by label, with a mark for the period before."""

from itertools import count
from math import ceil
from zoneinfo import ZoneInfo

from casebase.reports.blocks import Box, Chart, Key, Tick
from casebase.reports.content import Findings
from casebase.reports.summary import label_of

_SPELLING = {"minute": "%H:%M", "hour": "%d %b %H:%M", "day": "%d %b", "week": "%d %b", "month": "%b %Y", "year": "%Y"}
_X_TICKS, _Y_TICKS = 7, 6
_FEWEST_SLOTS, _MARK = 4, 1.2


def chart(found: Findings, time_zone: str) -> Chart:
    decisions, zone = found.decisions, ZoneInfo(time_zone)
    timeline, labels = decisions.timeline, list(decisions.timeline[0].labels)
    step = _step(highest := max(max(one.count, one.before or 0, 1) for one in timeline))
    top, slot = ceil(highest / step) * step, 100 / max(len(timeline), _FEWEST_SLOTS)
    keys = [Key(f"c{place}", label_of(found, label)) for place, label in enumerate(labels)]
    rest, before = Key("faint", "other or unexplained"), Key("before", "the period before")
    boxes, ticks = [], []
    for place, interval in enumerate(timeline):
        when, left, below = f"{interval.start.astimezone(zone):{_SPELLING[decisions.unit]}}", place * slot, 0
        parts = [*interval.labels.values(), interval.count - sum(interval.labels.values())]
        for key, part in zip([*keys, rest], parts, strict=True):
            if part:
                below += part
                y, height = 100 - 100 * below / top, 100 * part / top
                boxes.append(_box(left + 0.14 * slot, y, 0.72 * slot, height, key, f"{when}: {part:,}"))
        if decisions.before and interval.before is not None:
            y = min(max(100 - 100 * interval.before / top - _MARK / 2, 0), 100 - _MARK)
            boxes.append(_box(left + 0.04 * slot, y, 0.92 * slot, _MARK, before, f"{when}: {interval.before:,}"))
        if place % ceil(len(timeline) / _X_TICKS) == 0:
            ticks.append(Tick(round(left + slot / 2, 3), when))
    drawn = {box.colour for box in boxes}
    return Chart(
        description=f"Decisions by {decisions.unit}. The busiest had {max(one.count for one in timeline):,}.",
        boxes=tuple(boxes),
        x=tuple(ticks),
        y=tuple(Tick(round(100 - 100 * value / top, 3), f"{value:,}") for value in range(0, top + 1, step)),
        legend=tuple(key for key in (*keys, rest, before) if key.colour in drawn),
    )


def _step(highest: int) -> int:
    steps = (digit * int(10**power) for power in count() for digit in (1, 2, 5))
    return next(step for step in steps if step * _Y_TICKS >= highest)


def _box(x: float, y: float, width: float, height: float, key: Key, amount: str) -> Box:
    return Box(round(x, 3), round(y, 3), round(width, 3), round(height, 3), key.colour, f"{amount} ({key.text})")
