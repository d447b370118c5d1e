"""The ledger, and erasures."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID


@dataclass(frozen=True)
class KeyChange:
    at: datetime
    public_key: str
    lost: bool
    """Whether the key before it did not vouch for it."""


@dataclass(frozen=True)
class LedgerState:
    """Of the whole case base: projects share one ledger."""

    size: int
    """How many entries the checkpoint covers."""
    unsealed: int
    checkpoint: str | None
    """The latest signed checkpoint, as `casetrace verify --checkpoint` reads it."""
    signed: datetime | None
    public_key: str | None
    key_changes: tuple[KeyChange, ...]


@dataclass(frozen=True)
class EntrySummary:
    position: int | None
    """Null until it is sealed."""
    at: datetime
    actor: str
    action: str
    kind: str
    subject: UUID
    digest: str
    """The SHA-256 of the record as this entry left it."""
    detail: dict[str, str | int | bool]


@dataclass(frozen=True)
class InclusionProof:
    checkpoint: str
    leaf: str
    """The entry, as the very text that is hashed."""
    proof: list[bytes]


@dataclass(frozen=True)
class Earlier:
    size: int
    """The second line of a checkpoint that was saved earlier."""


@dataclass(frozen=True)
class ConsistencyProof:
    checkpoint: str
    proof: list[bytes]


@dataclass(frozen=True)
class Verified:
    """Problems can lie in any project, so only `casetrace verify` lists them."""

    ok: bool
    entries: int
    records: int
    files: int
    problem_count: int


@dataclass(frozen=True)
class NewErasure:
    """Name decisions, or instances of one dataset or validation set."""

    decisions: tuple[UUID, ...] = ()
    references: tuple[str, ...] = ()
    """Every decision with one of these references."""
    dataset: str | None = None
    validation: bool = False
    """Erase from the validation set that came with `dataset`."""
    validation_of: str | None = None
    """Instead of `dataset`: a run whose validation set is meant."""
    rows: tuple[int, ...] = ()
    ids: tuple[str, ...] = ()
    """Every instance with one of these ids or file names."""


@dataclass(frozen=True)
class ErasureSummary:
    erasure: UUID
    decision: UUID | None
    dataset: str | None
    """Null for a decision, and for a validation set."""
    row: int | None
    runs: list[str]
    """The runs that had been trained on the instance."""
    erased_by: str | None
    created: datetime
    purged: datetime | None
    """When the last copy was gone. Null while one waits for a job or a reader."""


@dataclass(frozen=True)
class Erased:
    erasures: list[ErasureSummary]


@dataclass(frozen=True)
class Retraining:
    name: str
