"""The append-only record of every change."""

from casebase.ledger.entries import Detail, change, record, record_all
from casebase.ledger.sequencer import Unsealable, keep_sealing, seal
from casebase.ledger.status import entries_of, sealed_state, state

__all__ = [
    "Detail",
    "Unsealable",
    "change",
    "entries_of",
    "keep_sealing",
    "record",
    "record_all",
    "seal",
    "sealed_state",
    "state",
]
