"""Numbers, times and names as people read them."""

from datetime import datetime
from uuid import UUID

from django import template
from django.contrib.auth.models import User
from django.utils import timezone
from django.utils.html import format_html
from django.utils.timesince import timesince

register = template.Library()


@register.filter
def count(number: int | None) -> str:
    return f"{number:,}" if isinstance(number, int) else ""


@register.filter
def counted(number: int, nouns: str) -> str:
    """`3|counted:"flag"` is "3 flags". Give an odd plural after a comma."""
    one, _, many = nouns.partition(",")
    return f"{number:,} {one if number == 1 else many or one + 's'}"


@register.filter
def percent(share: float | None, digits: int = 0) -> str:
    """Never round to all or to none what is not."""
    if not isinstance(share, int | float):
        return "\N{EN DASH}"
    least = 10.0 ** -(digits + 2)
    if 0 < share < least / 2 or 1 - least / 2 <= share < 1:
        return f"<{least:.{digits}%}" if share < 0.5 else f">{1 - least:.{digits}%}"
    return f"{share:.{digits}%}"


@register.filter
def figure(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 1000 else f"{number:.3g}"


@register.filter
def short(id: UUID | str) -> str:
    """The end of an id, which is its random part."""
    return str(id)[-8:]


@register.filter
def person(user: User | None) -> str:
    return user.username if user else "the operator"


@register.filter
def ago(moment: datetime) -> str:
    fresh = (timezone.now() - moment).total_seconds() < 60
    return _time(moment, "just now" if fresh else f"{timesince(moment, depth=1)} ago")


@register.filter
def when(moment: datetime) -> str:
    return _time(moment, _in_full(moment))


def _time(moment: datetime, text: str) -> str:
    return format_html('<time datetime="{}" title="{}">{}</time>', moment.isoformat(), _in_full(moment), text)


def _in_full(moment: datetime) -> str:
    local = timezone.localtime(moment)
    return f"{local.day} {local:%b %Y, %H:%M %Z}"
