"""The error that users are meant to read."""


class Refused(Exception):
    """Bad input or a request that cannot be met. The message says what is wrong, where, and what to do."""
