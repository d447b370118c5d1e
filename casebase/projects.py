"""Projects, their members and their tokens."""

import hashlib
import secrets
from datetime import datetime

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from casebase import ledger, names
from casebase.access import Actor, Conflict, Right, require, rights
from casebase.models import Member, Project, Role, Token
from casetrace.errors import Refused


@transaction.atomic
def create_project(name: str, *, by: Actor) -> Project:
    """Whoever creates it owns it."""
    names.check_name(name)
    if Project.objects.filter(name=name).exists():
        raise Conflict(f'The name "{name}" is already taken by a project. Choose another.')
    project = ledger.record("project.created", Project(name=name), by=by)
    if by:
        _add_member(project, by, Role.OWNER, by)
    return project


def set_group_column(project: Project, column: str, *, by: Actor) -> Project:
    """Name the column to break results down by, or none with an empty name."""
    require(by, Right.BUILD, project)
    known = {c.name for dataset in project.dataset_set.all() for c in dataset.schema.columns if c.kind == "category"}
    if column and column not in known:
        raise Refused(f'No dataset has a category column "{column}". There are: {", ".join(sorted(known)) or "none"}.')
    return ledger.change("project.grouped", project, by=by, group_column=column)


def create_user(username: str) -> tuple[User, str]:
    """Return a new account and its generated password."""
    user = User(username=username)
    try:
        user.full_clean(exclude=["password"])
    except ValidationError as error:
        raise Refused(f'"{username}": {" ".join(error.messages)}') from None
    return user, reset_password(user)


def reset_password(user: User) -> str:
    password = secrets.token_urlsafe(15)
    user.set_password(password)
    user.save()
    return password


@transaction.atomic
def set_role(project: Project, user: User, role: Role | None, *, by: Actor) -> Member:
    """Add a member, change their role or, with None, remove them."""
    require(by, Right.MANAGE, project)
    names.lock(project)
    member = project.member_set.filter(user=user).first()
    if member is None:
        if role is None:
            raise Refused(f"{user.username} is not a member.")
        return _add_member(project, user, role, by)
    last_owner = member.role == Role.OWNER and project.member_set.filter(role=Role.OWNER).count() == 1
    if by and last_owner and role != Role.OWNER:
        raise Refused(f"{user.username} is the only owner. Make someone else an owner first.")
    detail: ledger.Detail = {"user": user.username, "role": role or ""}
    return ledger.change("member.changed" if role else "member.removed", member, by=by, detail=detail, role=role or "")


@transaction.atomic
def invite(project: Project, username: str, role: Role, *, by: Actor) -> str | None:
    """Give someone a role. If that takes a new account, return its generated password."""
    require(by, Right.MANAGE, project)
    known = User.objects.filter(username=username).first()
    user, password = (known, None) if known else create_user(username)
    set_role(project, user, role, by=by)
    return password


def _add_member(project: Project, user: User, role: Role, by: Actor) -> Member:
    member = Member(project=project, user=user, role=role)
    return ledger.record("member.added", member, by=by, detail={"user": user.username, "role": role})


def issue_token(
    project: Project, user: User, name: str, *, by: Actor, expires: datetime | None = None
) -> tuple[Token, str]:
    """Return a token and its secret, which is not kept.

    An owner can issue one for a submitter too, but for nobody else: they could then approve in that person's name.
    """
    names.check_name(name)
    held = rights(user, project)
    if by != user:
        require(by, Right.MANAGE, project)
    if not held:
        raise Refused(f"{user.username} is not a member. Add them first.")
    if by and by != user and held != {Right.SUBMIT}:
        raise Refused(f"{user.username} has to issue their own token. You can issue one for yourself or a submitter.")
    if expires and (expires <= timezone.now() or expires.year >= 3000):
        raise Refused("A token has to expire in the future, and before the year 3000.")
    secret = f"ct_{secrets.token_urlsafe(32)}"
    token = Token(project=project, user=user, name=name, hashed=_hash(secret), expires=expires)
    return ledger.record("token.issued", token, by=by), secret


def revoke_token(token: Token, *, by: Actor) -> Token:
    if by != token.user:
        require(by, Right.MANAGE, token.project)
    return token if token.revoked else ledger.change("token.revoked", token, by=by, revoked=timezone.now())


def find_token(secret: str) -> Token | None:
    """Return the token with this secret, if it is still good."""
    good = Token.objects.filter(Q(expires=None) | Q(expires__gt=timezone.now()), revoked=None, user__is_active=True)
    return good.select_related("user", "project").filter(hashed=_hash(secret)).first()


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
