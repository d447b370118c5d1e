"""Inserting many rows at once."""

from collections.abc import Sequence

from django.db.models import Model


def insert(rows: Sequence[Model]) -> None:
    """Insert new rows of one model."""
    if rows:
        type(rows[0])._default_manager.bulk_create(rows, batch_size=1000)
