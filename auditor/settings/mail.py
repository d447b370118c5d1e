"""How reports are mailed."""
