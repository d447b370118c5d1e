"""Lists, a page at a time. `{% pager page %}` draws the controls."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from django.db.models import Model, QuerySet
from django.http import HttpRequest

T = TypeVar("T")
M = TypeVar("M", bound=Model)

SIZE = 50
_COUNTED = 1000


@dataclass(frozen=True)
class Page(Generic[T]):
    items: list[T]
    start: int
    size: int
    total: int
    exact: bool = True
    """False where the list was too long to count, and `total` is as far as we looked."""

    @property
    def end(self) -> int:
        return self.start + len(self.items)

    @property
    def number(self) -> int:
        return self.start // self.size + 1


def start_of(request: HttpRequest, size: int) -> int:
    number = request.GET.get("page", "")
    return max(int(number) - 1, 0) * size if number.isdecimal() and len(number) < 8 else 0


def paged(request: HttpRequest, ordered: QuerySet[M], size: int = SIZE) -> Page[M]:
    """Find the page's keys first, so that the rows which are skipped or counted are never joined or loaded."""
    start = start_of(request, size)
    keys = list(ordered.values_list("pk", flat=True)[start : start + _COUNTED + 1])
    found = {row.pk: row for row in ordered.filter(pk__in=keys[:size]).order_by()}
    items = [found[key] for key in keys[:size] if key in found]
    return Page(items, start, size, start + min(len(keys), _COUNTED), len(keys) <= _COUNTED)


def sliced(request: HttpRequest, items: list[T], size: int = SIZE) -> Page[T]:
    start = start_of(request, size)
    return Page(items[start : start + size], start, size, len(items))
