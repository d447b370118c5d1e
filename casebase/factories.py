"""Registering the user's own architectures."""

from django.db import transaction

from casebase import ledger, names
from casebase.access import OPERATOR, Conflict
from casebase.models import Factory, Project
from casetrace.errors import Refused
from casetrace.recipes import BUILT_IN


@transaction.atomic
def register_factory(project: Project, name: str, path: str, *, moved: bool = False) -> Factory:
    """Workers import what is registered, so this is the operator's alone: no page or endpoint may call it."""
    names.check_name(name)
    if name in BUILT_IN:
        raise Refused(f'"{name}" is a built-in model. Choose another name.')
    known = names.lock(project).factory_set.filter(name=name).first()
    if known is None:
        return ledger.record("factory.registered", Factory(project=project, name=name, path=path), by=OPERATOR)
    if known.path == path:
        return known
    if not moved:
        raise Conflict(
            f'"{name}" is already registered as {known.path}. '
            "Give another model another name or, if the same code is now elsewhere, add --moved."
        )
    return ledger.change("factory.moved", known, by=OPERATOR, path=path)
