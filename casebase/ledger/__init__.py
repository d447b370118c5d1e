"""The append-only record of every change."""

from casebase.ledger.entries import Detail, change, record, record_all

__all__ = ["Detail", "change", "record", "record_all"]
