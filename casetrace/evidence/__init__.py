"""Checking a ledger's proofs and signatures, with no database and no torch."""
