"""Comparing an explanation with the same one computed again.

On one machine the two are equal. Other hardware rounds differently, which moves numbers a little and can swap cases
that were almost equally near. Labels and the members of sets never move, because near ties between logits are settled
in double precision.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from math import isclose

from casetrace.explanations import Case, ExplainerSet, Explanation

_ROUNDING = 1e-3
_LAST_DECIMALS = 1e-4


@dataclass(frozen=True)
class Difference:
    field: str
    stored: str
    fresh: str
    near_tie: bool = False
    """Whether rounding on other hardware accounts for it."""


def differences(stored: Explanation, fresh: Explanation) -> list[Difference]:
    """Return nothing if the two are identical."""
    return [
        *_fields("", stored, fresh, "prediction", "trajectory", "note"),
        *_number("confidence", stored.confidence, fresh.confidence),
        *_sets("longitudinal", stored.longitudinal, fresh.longitudinal),
        *_sets("strict", stored.strict, fresh.strict),
        *_sets("negative", stored.negative, fresh.negative),
        *_fields("twin.", stored.twin, fresh.twin, "weighting"),
        *_cases("twin.neighbours", stored.twin.neighbours, fresh.twin.neighbours),
        *(replace(each, field="twin.unlike") for each in _cases("", [stored.twin.unlike], [fresh.twin.unlike])),
    ]


def _fields(path: str, stored: object, fresh: object, *names: str) -> Iterator[Difference]:
    for name in names:
        if (before := getattr(stored, name, None)) != (after := getattr(fresh, name, None)):
            yield Difference(path + name, str(before), str(after))


def _number(field: str, stored: float, fresh: float) -> Iterator[Difference]:
    if stored != fresh:
        yield Difference(field, str(stored), str(fresh), _near(stored, fresh))


def _sets(field: str, stored: ExplainerSet | None, fresh: ExplainerSet | None) -> Iterator[Difference]:
    yield from _fields(f"{field}.", stored, fresh, "distance", "size", "labels", "share", "digest")
    yield from _cases(f"{field}.top", stored.top if stored else (), fresh.top if fresh else ())


def _cases(field: str, stored: Sequence[Case | None], fresh: Sequence[Case | None]) -> Iterator[Difference]:
    by_row = {case.row: case for case in fresh if case}
    for place, (before, after) in enumerate(zip_longest(stored, fresh)):
        if before == after:
            continue
        near_tie = False
        if before and after and (last := fresh[-1]) and _near(before.distance, after.distance):
            # It must still be listed as it was, or have been near enough to the end to drop off.
            now = by_row.get(before.row, replace(last, label=before.label))
            near_tie = now.label == before.label and _near(before.distance, now.distance)
        yield Difference(f"{field}[{place}]", _describe(before), _describe(after), near_tie)


def _describe(case: Case | None) -> str:
    return f"row {case.row} ({case.label}) at {case.distance}" if case else "none"


def _near(stored: float, fresh: float) -> bool:
    return isclose(stored, fresh, rel_tol=_ROUNDING, abs_tol=_LAST_DECIMALS)
