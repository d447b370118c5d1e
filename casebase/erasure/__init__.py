"""Erasing a decision's input or an instance on request. The ledger has only their salted digests, and still holds."""

from casebase.erasure.choosing import erase
from casebase.erasure.purging import purge
from casebase.erasure.requests import erase_decisions, erase_instances
from casebase.erasure.retraining import learnt_from, start_retraining

__all__ = ["erase", "erase_decisions", "erase_instances", "learnt_from", "purge", "start_retraining"]
