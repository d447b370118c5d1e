"""Both papers' studies, through the public API."""
