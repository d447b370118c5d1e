"""Which stored files the database names, whatever the model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from uuid import UUID

from django.apps import apps
from django.db.models import Model

from casebase import files
from casebase.models import FileDigest


@dataclass(frozen=True)
class Held:
    project: UUID
    digest: str

    @property
    def name(self) -> str:
        return files.name_of(self.project, self.digest)


@cache
def file_fields() -> dict[type[Model], list[str]]:
    found = {
        model: [field.name for field in model._meta.concrete_fields if isinstance(field, FileDigest)]
        for model in apps.get_app_config("casebase").get_models()
    }
    return {model: names for model, names in found.items() if names}


def files_of(row: Model, names: Sequence[str]) -> list[Held]:
    return [Held(row.serializable_value("project"), digest) for name in names if (digest := getattr(row, name))]


def named(**among: object) -> Iterator[Held]:
    """Every file that a row names, some more than once."""
    for model, names in file_fields().items():
        for project, *digests in model._default_manager.filter(**among).values_list("project", *names).iterator():
            yield from (Held(project, digest) for digest in digests if digest)


def is_named(file: Held) -> bool:
    return any(
        model._default_manager.filter(project=file.project, **{name: file.digest}).exists()
        for model, names in file_fields().items()
        for name in names
    )
