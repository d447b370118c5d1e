"""Commands on accounts, members and tokens."""

from datetime import timedelta

import click
from django.contrib.auth.models import User
from django.utils import timezone

from auditor.cli.base import Output, command, subgroup
from casebase import names, projects
from casebase.access import OPERATOR, Missing
from casebase.models import Project, Role

users = subgroup("user", "Add people to a project, and reset passwords.")
tokens = subgroup("token", "Issue and revoke tokens for the API.")
project_group = subgroup("project", "Change a project's settings.")


def _user(username: str) -> User:
    if user := User.objects.filter(username=username).first():
        return user
    raise Missing(f'There is no user "{username}". Add them with `casetrace user add`.')


@command(users, "add", creates=True)
@click.argument("username")
@click.option("--role", type=click.Choice(Role.values), default=Role.REVIEWER.value, show_default=True)
def add_user(project: Project, username: str, role: str) -> Output:
    """Give someone a role. A new account gets a generated password."""
    password = projects.invite(project, username, Role(role), by=OPERATOR)
    text = f"{username} is {role} of {project.name}." + (f" Their password is {password}" if password else "")
    return Output({"user": username, "role": role, "password": password}, text)


@command(users)
@click.argument("username")
def remove(project: Project, username: str) -> Output:
    """Take someone out of the project."""
    projects.set_role(project, _user(username), None, by=OPERATOR)
    return Output({"user": username, "role": None}, f"{username} is no longer a member of {project.name}.")


@command(users)
@click.argument("username")
def password(username: str) -> Output:
    """Replace someone's password with a generated one."""
    new = projects.reset_password(_user(username))
    return Output({"user": username, "password": new}, f"The new password is {new}")


@command(tokens, "add")
@click.argument("username")
@click.option("--name", default="api", show_default=True)
@click.option("--days", type=click.IntRange(1, 36500), help="Expire after this long.")
def add_token(project: Project, username: str, name: str, days: int | None) -> Output:
    """Issue a token that acts as this member. It is shown only now."""
    expires = timezone.now() + timedelta(days=days) if days else None
    token, secret = projects.issue_token(project, _user(username), name, by=OPERATOR, expires=expires)
    return Output({"id": token.id, "token": secret, "expires": expires}, secret)


@command(tokens)
@click.argument("token")
def revoke(project: Project, token: str) -> Output:
    """Revoke a token, given itself or its id."""
    found = projects.find_token(token) or names.by_id(project.token_set.all(), token)
    return Output({"id": projects.revoke_token(found, by=OPERATOR).id}, "Revoked.")


@command(project_group)
@click.argument("column", default="")
def group(project: Project, column: str) -> Output:
    """Name the column by which remedies are checked for harm and reports are broken down."""
    projects.set_group_column(project, column, by=OPERATOR)
    return Output({"group_column": column}, f"The group column is {column or 'unset'}.")
