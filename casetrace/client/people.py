"""The project, its members and its tokens."""

from collections.abc import Iterator
from datetime import datetime

from casetrace.api.projects import (
    MemberSummary,
    NewMember,
    NewToken,
    Overview,
    ProjectChange,
    ProjectSummary,
    RoleName,
    TokenSummary,
)
from casetrace.client.base import Base, Id
from casetrace.client.transport import segment


class People(Base):
    def project(self) -> ProjectSummary:
        return self._get("", ProjectSummary)

    def overview(self) -> Overview:
        return self._get("overview/", Overview)

    def set_group_column(self, column: str) -> ProjectSummary:
        return self.transport.call("PATCH", "", ProjectSummary, body=ProjectChange(column))

    def members(self) -> Iterator[MemberSummary]:
        return self._list("members/", MemberSummary)

    def set_role(self, user: str, role: RoleName) -> MemberSummary:
        """A new account comes with its generated password."""
        return self._post("members/", MemberSummary, NewMember(role, user))

    def remove_member(self, user: str) -> None:
        self.transport.send("DELETE", f"members/{segment(user)}/")

    def tokens(self) -> Iterator[TokenSummary]:
        return self._list("tokens/", TokenSummary)

    def issue_token(self, name: str, *, user: str | None = None, expires: datetime | None = None) -> TokenSummary:
        """Its secret, `token`, is given only now."""
        return self._post("tokens/", TokenSummary, NewToken(name, user, expires and expires.astimezone()))

    def revoke_token(self, token: Id) -> None:
        self.transport.send("DELETE", f"tokens/{segment(token)}/")
