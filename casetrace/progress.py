"""How long work reports on itself."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with the step's name, the units done and the units in all. It may raise, to cancel the work."""


def silent(step: str, done: int, total: int) -> None:
    """Report to nobody."""
