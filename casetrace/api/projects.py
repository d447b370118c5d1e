"""Projects, members and tokens."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Annotated, Literal
from uuid import UUID

from msgspec import Meta

RoleName = Literal["viewer", "submitter", "reviewer", "engineer", "owner"]


@dataclass(frozen=True)
class NewProject:
    name: str


@dataclass(frozen=True)
class ProjectSummary:
    project: str
    live: str | None
    """The run that decides when none is named."""
    group_column: str
    """The column by which remedies are checked for harm and reports are broken down."""
    created: datetime


@dataclass(frozen=True)
class ProjectChange:
    group_column: str
    """Empty for none."""


@dataclass(frozen=True)
class Day:
    day: date
    decisions: dict[str, int]
    """By review: unreviewed, confirmed and flagged."""


@dataclass(frozen=True)
class Overview:
    days: list[Day]
    """The last thirty, oldest first."""
    unreviewed: int
    open_flags: int
    """Those that are open or upheld."""
    oldest_open_flag: datetime | None
    awaiting_approval: list[UUID]
    """Remedies that were judged `fixed`, and whose run has not been promoted."""
    jobs_under_way: int


@dataclass(frozen=True)
class Membership:
    role: RoleName


@dataclass(frozen=True)
class NewMember(Membership):
    user: str


@dataclass(frozen=True)
class MemberSummary:
    user: str
    role: str
    password: str | None = None
    """Only for an account that has just been made."""


@dataclass(frozen=True)
class NewToken:
    name: str
    user: str | None = None
    """By default, yourself. An owner may name a submitter."""
    expires: Annotated[datetime, Meta(tz=True)] | None = None


@dataclass(frozen=True)
class TokenSummary:
    id: UUID
    name: str
    user: str
    expires: datetime | None
    revoked: datetime | None
    created: datetime
    token: str | None = None
    """The secret, which is shown only when it is issued."""
