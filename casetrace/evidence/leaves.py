"""A ledger entry as the tree commits to it."""

import msgspec

SALT_BYTES = 16
"""What can be erased is committed to by the digest of this many random bytes and its content."""


class Leaf(msgspec.Struct):
    """A leaf's bytes are these fields as compact JSON, in this order."""

    position: int | None
    id: int | None
    project: str | None
    at: str
    actor: str
    action: str
    kind: str
    subject: str
    digest: str
    detail: dict[str, str | int | bool] | None
    stamp: str

    def __bytes__(self) -> bytes:
        return msgspec.json.encode(self)
